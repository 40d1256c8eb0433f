"""Chat models as translators."""
