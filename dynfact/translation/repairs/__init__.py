"""Repairs of a draft that fails a check."""
