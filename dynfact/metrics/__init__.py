"""Scores of translations. Each metric is one module, which registers it and is listed here."""

from dynfact.metrics import apt, comet, ltcr, meteor, overlap, term_recall  # noqa: F401
