"""What the public names of `dynfact` do. The command line uses nothing else to translate or to score."""
