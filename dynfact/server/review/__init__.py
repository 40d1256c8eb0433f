"""Files that a person corrects on the review page."""
