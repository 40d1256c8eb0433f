"""Scoring systems' translations, from files or from lists."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dynfact.errors import DynfactError
from dynfact.formats.reading import check_format
from dynfact.metrics.evaluation import Evaluation, System, evaluate
from dynfact.metrics.inputs import corpus_of_lists, read_systems
from dynfact.metrics.settings import Scoring
from dynfact.terms.glossary_files import GlossarySource, open_glossary

Text = str | Path | Sequence[Sequence[str]]
"""A file, or documents as lists of segments."""


def score(
    source_lang: str,
    target_lang: str,
    *,
    hypotheses: Sequence[Text],
    references: Sequence[Text],
    source: Text | None = None,
    glossary: GlossarySource | None = None,
    scoring: Scoring | None = None,
    docids: str | Path | None = None,
    format: str | None = None,
) -> Evaluation:
    """Score each of `hypotheses`, and compare the others with the first. All texts are files, or all are lists."""
    pair = source_lang, target_lang
    check_format(format)
    for name, texts in [("hypotheses", hypotheses), ("references", references)]:
        if not texts or isinstance(texts, str | Path):
            raise DynfactError(f"{name} must be a list of one or more texts")
    terms = None if glossary is None else open_glossary(glossary, pair)
    given: list[Any] = [*hypotheses, *references] + ([] if source is None else [source])
    are_files = [isinstance(text, str | Path) for text in given]
    if any(are_files) != all(are_files):
        raise DynfactError("give all texts as files, or all as lists of documents")
    if all(are_files):
        given = list(map(Path, given))
    systems, rest = given[: len(hypotheses)], given[len(hypotheses) :]
    original = None if source is None else rest.pop()
    if all(are_files):
        corpus, outputs = read_systems(original, rest, systems, pair, Path(docids) if docids else None, format)
        is_distinct = len({path.name for path in systems}) == len(systems)
        names = [path.name if is_distinct else str(path) for path in systems]
    else:
        corpus, outputs = corpus_of_lists(original, rest, systems, pair)
        names = [str(number + 1) for number in range(len(systems))]
    return evaluate(corpus, list(map(System, names, outputs)), scoring or Scoring(), terms)
