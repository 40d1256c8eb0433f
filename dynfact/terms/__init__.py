"""Glossaries, term extraction and the discourse cache."""
