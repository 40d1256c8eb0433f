"""Which safeguards a translation gets."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Checks:
    """Each has a flag that switches it off, such as `--no-split`."""

    split: bool = True
    """Translate a segment sentence by sentence."""
    protect: bool = True
    """Keep placeholders, addresses and unknown characters from the model, and check amounts of money."""
    term_repairs: bool = True
    """Repair a translation that lacks a term, and do not only flag it."""
