"""Searching for translations and scoring given ones, from sentences up to documents, on token ids."""
