"""The strings of programs for Apple's systems."""
