"""What is known about words before and during a translation: glossaries, memories and the discourse cache."""
