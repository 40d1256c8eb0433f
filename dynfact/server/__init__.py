"""`dynfact serve`: DeepL's API, our own routes and the review page, over the public API alone."""
