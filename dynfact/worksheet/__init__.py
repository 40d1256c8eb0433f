"""A file that a person corrects while it is translated."""
