"""Scores of translated documents, and whether two systems differ."""
