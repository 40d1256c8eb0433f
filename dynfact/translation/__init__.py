"""Translating documents of text: adaptation and decoding put together."""
