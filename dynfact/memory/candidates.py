"""Finding the few sources that are worth comparing with a text, in a time that does not grow with the store."""

import math
import sqlite3
from collections.abc import Callable

import numpy as np

from dynfact.memory.store_file import LENGTH_SHIFT
from dynfact.memory.tokens import word_pairs

_MOST_TERMS = 40
_FEWEST_POSTINGS, _MOST_POSTINGS = 3000, 20_000
_POSTINGS = (
    "SELECT group_concat(rowid) FROM (SELECT rowid FROM terms WHERE terms MATCH ? AND rowid BETWEEN ? AND ? LIMIT ?)"
)


def quoted(term: str) -> str:
    """FTS5 takes what is in quotes as text, never as syntax."""
    return '"' + term.replace('"', '""') + '"'


def find_candidates(
    connection: sqlite3.Connection, words: list[str], frequency: Callable[[str], int], size: int, count: int
) -> list[int]:
    """The ids of sources that share the most of the text's rarer words and word pairs, for their length."""
    budget = min(_MOST_POSTINGS, _FEWEST_POSTINGS + size // 25)
    found: list[np.ndarray] = []
    for expected, term in _rarest_first(words, frequency, size)[:_MOST_TERMS]:
        # A rare term is followed to sources of any length, and a common one only to those that can match well.
        share = 0.0 if expected < 50 else 0.5 if expected < budget / 8 else 0.7
        shortest = max(0, math.floor(len(words) * share) - 1)
        longest = math.ceil(len(words) / share) + 1 if share else 2**30
        bounds = shortest << LENGTH_SHIFT, (longest + 1) << LENGTH_SHIFT
        if ids := connection.execute(_POSTINGS, (quoted(term), *bounds, budget)).fetchone()[0]:
            found.append(np.fromstring(ids, np.int64, sep=","))
            budget -= len(found[-1])
        if budget <= 0:
            break
    if not found:
        return []
    sources, shared = np.unique(np.concatenate(found), return_counts=True)
    lengths = sources >> LENGTH_SHIFT
    scores = shared / (np.maximum(lengths, len(words)) + 1) - 0.002 * np.abs(lengths - len(words))
    return sources[np.argsort(-scores, kind="stable")[:count]].tolist()


def _rarest_first(words: list[str], frequency: Callable[[str], int], size: int) -> list[tuple[float, str]]:
    """Pairs are not counted, so their number is estimated. A term that no source has is left out."""
    counts = [frequency(word) for word in words]
    expected: dict[str, float] = {word: count for word, count in zip(words, counts, strict=True) if count}
    for pair, left, right in zip(word_pairs(words), [size, *counts], [*counts, size], strict=True):
        if left and right:
            expected[pair] = min(left, right) * math.sqrt(max(left, right) / max(size, 1)) / 3
    return sorted((count, term) for term, count in expected.items())
