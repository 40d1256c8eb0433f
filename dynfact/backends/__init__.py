"""What translating text asks of a model, and the two kinds of model that can do it."""
