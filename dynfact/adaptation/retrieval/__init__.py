"""Adapting to the pairs that a document recalls from the translation memory."""
