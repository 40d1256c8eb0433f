"""Other toolkits' models, loaded into our Transformer."""
