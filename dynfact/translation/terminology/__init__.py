"""Translating with terms: repairs that hold a sentence to them, and AdaDPI's loop that learns them."""
