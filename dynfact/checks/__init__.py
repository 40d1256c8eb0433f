"""Checks of a translation against its source. None needs a model."""
