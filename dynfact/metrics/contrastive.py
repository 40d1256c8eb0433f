"""Contrastive sets: does a model prefer the reference to variants with a wrong pronoun?"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path
from typing import Any

from dynfact.errors import DynfactError
from dynfact.formats.files import read_text, split_lines
from dynfact.languages import language_of
from dynfact.text.words import find_words, fold


@dataclass(frozen=True)
class Item:
    source: str
    candidates: list[str]
    """The reference first."""
    context: list[tuple[str, str]]
    pronoun: str
    distance: str | None


def read_items(path: Path, target_lang: str) -> list[Item]:
    """ContraPro's own JSON, or JSON Lines with the context in each item."""
    text = read_text(path)
    is_list = text.lstrip().startswith("[")
    items = []
    for line, content in [(0, text)] if is_list else enumerate(split_lines(text), 1):
        try:
            for record in json.loads(content) if is_list else [json.loads(content)] if content.strip() else []:
                items.append(_item({key.lower(): value for key, value in record.items()}, target_lang))
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            raise DynfactError(f"{path}, {f'line {line}' if line else f'item {len(items) + 1}'}: {cause}") from error
    if not items:
        raise DynfactError(f"{path} has no items")
    return items


def _texts(value: Any) -> list[str]:
    texts = [value] if isinstance(value, str) else list(value or [])
    if not all(isinstance(text, str) for text in texts):
        raise TypeError("expected text")
    return texts


def _item(record: dict[str, Any], language: str) -> Item:
    is_original = "src segment" in record
    names = ("src segment", "ref segment") if is_original else ("source", "reference")
    wrong = [error["contrastive"] for error in record["errors"]] if is_original else _texts(record["contrastive"])
    source, reference, *wrong = _texts([*(record[name] for name in names), *wrong])
    sides = _texts(record.get("source_context")), _texts(record.get("target_context"))
    if not wrong or len(sides[0]) != len(sides[1]):
        raise ValueError("it needs a contrastive variant, and as much source context as target context")
    right = find_words(reference, language)
    changed = (
        a.text for it in wrong for a, b in zip(right, find_words(it, language), strict=False) if a.text != b.text
    )
    pronouns = language_of(language).gendered_pronouns  # an earlier word may change too, to agree with one
    distance = record.get("ante distance")
    return Item(
        source,
        [reference, *wrong],
        list(zip(*sides, strict=True)),
        fold(record.get("ref pronoun") or min(changed, key=lambda it: fold(it) not in pronouns, default="")),
        None if distance is None else str(distance) if distance <= 3 else ">3",
    )


def with_context_files(items: list[Item], paths: Sequence[Path]) -> list[Item]:
    """ContraPro's script writes the same number of context lines for each candidate of each item, oldest first."""
    sources, targets = (split_lines(read_text(path)) for path in paths)
    starts = list(accumulate((len(item.candidates) for item in items), initial=0))
    size, rest = divmod(len(sources), starts[-1])
    if rest or not size or len(sources) != len(targets):
        counts = f"{paths[0]} has {len(sources)} lines and {paths[1]} has {len(targets)}"
        raise DynfactError(f"{counts}; both need the same multiple of the {starts[-1]} candidates")
    pairs = list(zip(sources, targets, strict=True))
    return [replace(it, context=pairs[at * size : (at + 1) * size]) for it, at in zip(items, starts, strict=False)]


def accuracy(items: Sequence[Item], scores: Sequence[Sequence[float]]) -> dict[str, Any]:
    """An item is right only if the reference beats every variant. A tie fails."""
    right = [own > max(others) for own, *others in scores]

    def of(marks: list[bool]) -> dict[str, Any]:
        return {"accuracy": 100 * sum(marks) / len(marks), "correct": sum(marks), "items": len(marks)}

    def by(keys: list[str | None]) -> dict[str, Any]:
        groups: dict[str, list[bool]] = {}
        for key, mark in zip(keys, right, strict=True):
            groups.setdefault(key or "", []).append(mark)
        return {key: of(groups[key]) for key in sorted(groups) if key}

    return of(right) | {
        "by_pronoun": by([it.pronoun for it in items]),
        "by_distance": by([it.distance for it in items]),
    }
