"""A file and its approved translation as memory entries, for translating the file's next version."""

import logging
import statistics
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from dynfact.documents.document import ParsedFile, Reading, Side
from dynfact.documents.markup import Code, Parts, merged, plain_text
from dynfact.documents.reading import check_limits, read_file
from dynfact.documents.words import is_in_source_language
from dynfact.errors import DynfactError
from dynfact.languages import language_of
from dynfact.languages.codes import LanguagePair
from dynfact.memory.beads import Bead, sure_beads
from dynfact.memory.entry import Entry
from dynfact.memory.evidence import Evidence, Unit
from dynfact.memory.inline_codes import find_codes, readable
from dynfact.memory.sentence_pairs import contradict, cut_alike, sentences_of

logger = logging.getLogger(__name__)

_SEGMENT_SHAPES = {(1, 1): 0.97, (1, 0): 0.01, (0, 1): 0.01, (2, 1): 0.005, (1, 2): 0.005}
_SENTENCE_SHAPES = {(1, 1): 0.9, (1, 0): 0.01, (0, 1): 0.01, (2, 1): 0.04, (1, 2): 0.04}
_NEIGHBOURS = 5
_LEAST_SCORE = -2.5
_GAP_COST = 4


def previous_entries(
    old_source: Path, old_translation: Path, pair: LanguagePair, format: str | None = None
) -> list[Entry]:
    """Segments and sentences with their tags. An exact match goes out unchecked, so a doubtful pair is left out."""
    source = _read(Reading(old_source, *pair), format)
    try:
        # What is fuzzy in a PO file has not been approved.
        side: Side = "reference" if source.format == "po" else "hypothesis"
        translation = _read(Reading(old_translation, *pair, side), format)
    except DynfactError:  # a file with both languages that is not our own output
        translation = _read(Reading(old_translation, *pair, side="reference"), format)
    (sources, source_units, source_keys), (targets, target_units, target_keys) = map(_segments, (source, translation))
    sentences: list[Entry] = []
    segments: list[Entry] = []
    if sources and targets:
        if any(source_keys) and any(target_keys):
            evidence, beads = Evidence(source_units, target_units), _beads_by_key(source_keys, target_keys)
        else:
            evidence, beads = _align_segments(source_units, target_units)
        for bead in beads:
            own, translated = [sources[index] for index in bead.sources], [targets[index] for index in bead.targets]
            if len(own) == len(translated) == 1:
                segments.append(Entry(own[0], translated[0]))
            sentences += _sentence_entries(own, translated, evidence, pair)
    entries = [entry for entry in sentences + segments if _is_translation(entry, pair)]
    if not entries:
        logger.warning("%s: nothing in it can be paired safely with %s", old_translation, old_source)
    return entries


def _read(reading: Reading, format: str | None) -> ParsedFile:
    check_limits(file := read_file(reading, format))
    return file


def _segments(file: ParsedFile) -> tuple[list[Parts], list[Unit], list[str]]:
    """The structure shows in what stands before a segment: a heading's sign, a tag, a time, or a block of code."""
    segments, units, keys, before = [], [], [], ""
    for chunk in file.chunks:
        if isinstance(chunk, str):
            before += chunk
        elif readable(parts := find_codes(chunk.parts)):
            segments.append(chunk.parts)
            units.append(Unit.of(parts, filter(None, map(str.strip, before.split("\n")[-4:]))))
            keys.append(chunk.key)
            before = ""
    return segments, units, keys


def _beads_by_key(sources: list[str], targets: list[str]) -> list[Bead]:
    places = {key: index for index, key in enumerate(targets)}
    pairs = [(index, places[key]) for index, key in enumerate(sources) if key in places]
    return [Bead(range(ours, ours + 1), range(theirs, theirs + 1), 0.0) for ours, theirs in pairs]


def _align_segments(sources: list[Unit], targets: list[Unit]) -> tuple[Evidence, list[Bead]]:
    evidence = Evidence(sources, targets)
    beads = sure_beads(sources, targets, evidence, _SEGMENT_SHAPES)
    # A chapter that only one side has distorts the ratio of lengths.
    ratios = [targets[bead.targets[0]].length / sources[bead.sources[0]].length for bead in beads]
    if len(ratios) >= _NEIGHBOURS and abs(statistics.median(ratios) / evidence.ratio - 1) > 0.08:
        evidence.ratio = statistics.median(ratios)
        beads = sure_beads(sources, targets, evidence, _SEGMENT_SHAPES)
    # Unrelated texts have a best alignment too, but only a few scattered pairs of it are sure.
    needed = -_GAP_COST if 2 * len(beads) >= min(len(sources), len(targets)) else 4 * _GAP_COST
    return evidence, [
        bead for index, bead in enumerate(beads) if bead.score > _LEAST_SCORE and _support(beads, index) > needed
    ]


def _support(beads: list[Bead], index: int) -> float:
    """The evidence for a bead and its neighbours together."""
    near = beads[max(0, index - _NEIGHBOURS) : index + _NEIGHBOURS + 1]
    gaps = sum(
        earlier.sources.stop != later.sources.start or earlier.targets.stop != later.targets.start
        for earlier, later in pairwise(near)
    )
    return sum(bead.score for bead in near) - _GAP_COST * gaps


def _sentence_entries(
    own: Sequence[Parts], translated: Sequence[Parts], evidence: Evidence, pair: LanguagePair
) -> Iterator[Entry]:
    sources = [sentence for segment in own for sentence in sentences_of(find_codes(segment), pair[0])]
    targets = [sentence for segment in translated for sentence in sentences_of(find_codes(segment), pair[1])]
    if not (sources and targets) or len(sources) == len(own) == len(translated) == 1:
        return
    for bead in sure_beads(list(map(Unit.of, sources)), list(map(Unit.of, targets)), evidence, _SENTENCE_SHAPES):
        source, target = _joined(sources, bead.sources, pair[0]), _joined(targets, bead.targets, pair[1])
        if cut_alike(plain_text(source), plain_text(target)):
            yield Entry(source, target)


def _joined(sentences: list[Parts], indices: range, language: str) -> Parts:
    parts: list[str | Code] = []
    for index in indices:
        parts += [" " if parts and language_of(language).has_spaces else "", *sentences[index]]
    return merged(parts)


def _is_translation(entry: Entry, pair: LanguagePair) -> bool:
    """Not one that is out of date, or was never made."""
    source, target = readable(entry.source), readable(entry.target)
    return not contradict(source, target) and not (source == target and is_in_source_language(target, pair))
