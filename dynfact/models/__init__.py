"""The Transformer, its context architectures and adapter, vocabularies, and ways to load them."""
