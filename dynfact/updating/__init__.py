"""Keeping a project's translations up to date, in place."""
