"""The one way into the loop, for jobs, worksheets and open documents."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

from dynfact.backends.protocol import Settled
from dynfact.decoding.settings import Progress, no_progress, scaled
from dynfact.languages.codes import LanguagePair
from dynfact.storage import atomic_file, write_json
from dynfact.terms.cache import DiscourseCache, read_cache
from dynfact.text.markup import Parts
from dynfact.text.sentences import sentence_starts
from dynfact.translation.document_state import DocumentState, FromFile
from dynfact.translation.loop import translate_segments
from dynfact.translation.resources import Resources
from dynfact.translation.results import Translation
from dynfact.translation.segments import Restored


class CarriedCache:
    """It is kept in its stored form, so that chapters give the same result in one run as in several."""

    def __init__(self, path: Path, pair: LanguagePair) -> None:
        self.path, self.pair = path, pair
        self.stored: dict[str, Any] = read_cache(path, pair).to_dict()
        self._lock = Lock()

    def open(self) -> DiscourseCache:
        return DiscourseCache.from_dict(self.stored, self.pair, self.path)

    def carry_on(self, document: DocumentState) -> None:
        """What documents that were open beside this one have settled is kept too."""
        assert document.learner is not None
        stored = document.learner.final_cache().to_dict()
        with self._lock:
            self.stored = stored | {name: self.stored[name] | stored[name] for name in ("terms", "examples")}

    def save(self, sources: Sequence[Path] = ()) -> None:
        with self._lock, atomic_file(self.path, sources) as staging:
            write_json(staging, self.stored)


class TranslatedDocument(NamedTuple):
    translation: Translation
    restored: list[Restored]
    """Each segment as a file format writes it."""


def translate_documents(
    resources: Resources,
    documents: Sequence[Sequence[Parts]],
    names: Sequence[str],
    cache: CarriedCache | None = None,
    progress: Progress = no_progress,
    from_files: Sequence[FromFile] = (),
) -> list[TranslatedDocument]:
    """Whole documents. With a cache, each goes on from the one before."""
    results, total = [], max(1, sum(map(len, documents)))
    states = (
        DocumentState(resources, name, cache.open() if cache else None, from_file)
        for name, from_file in zip(names, from_files or [FromFile()] * len(names), strict=True)
    )
    for state, restored in translate_next(zip(states, documents, strict=True), scaled(progress, 1 / total)):
        if cache:
            cache.carry_on(state)
        learning = state.learner.report if state.learner else None
        translation = Translation([it.segment for it in restored], state.denoising_report, learning)
        results.append(TranslatedDocument(translation, restored))
    return results


def translate_next(
    documents: Iterable[tuple[DocumentState, Sequence[Parts]]], progress: Progress = no_progress
) -> Iterator[tuple[DocumentState, list[Restored]]]:
    """The next segments of each document. `progress` counts segments."""
    for group in _groups(documents):
        size = sum(map(len, group.values()))
        yield from zip(group, translate_segments(group, scaled(progress, size)), strict=True)


def _groups(
    documents: Iterable[tuple[DocumentState, Sequence[Parts]]],
) -> Iterator[dict[DocumentState, Sequence[Parts]]]:
    """Neighbours that share their resources. None is taken early, since it may begin with what the last has learnt."""
    group: dict[DocumentState, Sequence[Parts]] = {}
    for state, segments in documents:
        if group and state.shared is not next(iter(group)).shared:
            yield group
            group = {}
        group[state] = segments
        if len(group) >= state.shared.documents_at_once:
            yield group
            group = {}
    if group:
        yield group


def as_context(source: str, translation: str, pair: LanguagePair) -> list[Settled]:
    """A segment that did not come through the loop, by sentences. Without a translation it lends only its source."""
    sources, translations = _sentences(source, pair[0]), _sentences(translation, pair[1])
    if not translations:
        return [Settled(sentence, None) for sentence in sources]
    return (
        list(map(Settled, sources, translations))
        if len(sources) == len(translations)
        else [Settled(source, translation)]
    )


def _sentences(text: str, language: str) -> list[str]:
    edges = [0, *sentence_starts(text, language), len(text)] if text.strip() else []
    return [" ".join(text[start:end].split()) for start, end in pairwise(edges)]
