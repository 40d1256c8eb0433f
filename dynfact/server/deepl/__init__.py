"""The routes under /v2, as in DeepL's published OpenAPI file."""
