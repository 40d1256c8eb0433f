"""Changing a model for one document, with a folder for each method."""
