"""Binarised training data that keeps document boundaries."""
