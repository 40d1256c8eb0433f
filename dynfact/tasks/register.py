import dynfact.plugin  # noqa: F401
