"""What is done with a draft that fails a check."""
