"""Searching for translations and scoring given ones, on token ids."""
