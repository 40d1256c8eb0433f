"""The routes under /v2 and /v3, as in DeepL's published OpenAPI file."""
