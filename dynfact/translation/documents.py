"""Documents one after another, each of which may go on from the discourse cache of the last."""

from collections.abc import Sequence
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

from dynfact.adaptation.adadpi.settings import LearningReport, Moment
from dynfact.decoding.settings import Progress, no_progress, scaled
from dynfact.languages.codes import LanguagePair
from dynfact.models.batch import pack
from dynfact.storage import atomic_file, write_json
from dynfact.terms.cache import DiscourseCache, read_cache
from dynfact.text.diff import NEAR_PERCENT
from dynfact.text.markup import Parts
from dynfact.translation.document_state import DocumentState, FromFile
from dynfact.translation.loop import translate_segments
from dynfact.translation.resources import Resources
from dynfact.translation.results import Segment, Translation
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
    """As many go through the loop together as can."""
    sizes, results = list(map(len, documents)), []
    total, from_files = max(1, sum(sizes)), from_files or [FromFile()] * len(documents)
    for group in pack(sizes, float("inf"), resources.documents_at_once):
        states = {
            DocumentState(resources, names[index], cache.open() if cache else None, from_files[index]): documents[index]
            for index in group
        }
        weight = sum(sizes[index] for index in group) / total
        for state, restored in zip(states, translate_segments(states, scaled(progress, weight)), strict=True):
            if cache:
                cache.carry_on(state)
            segments = [it.segment for it in restored]
            translation = Translation(segments, state.denoising_report, _learning_report(state, segments))
            results.append(TranslatedDocument(translation, restored))
    return results


def _learning_report(state: DocumentState, segments: list[Segment]) -> LearningReport | None:
    """Where the memory guides the search, the report says which segments had a near match."""
    if state.learner:
        return state.learner.report
    if not state.is_guided:
        return None
    return LearningReport(
        [Moment(0.0, None, "memory" if (segment.match or 0) >= NEAR_PERCENT else None) for segment in segments]
    )
