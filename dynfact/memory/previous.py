"""A file and its approved translation, for translating the file's next version."""

import logging
import re
import statistics
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, chain, pairwise
from pathlib import Path
from typing import NamedTuple, cast

from dynfact.checks.values import wrong_values
from dynfact.errors import DynfactError
from dynfact.formats.document import Document, ParsedFile, Place, ReadOptions, Side, Slot, places_of
from dynfact.formats.reading import check_limits, read_file
from dynfact.languages import can_compare, language_of
from dynfact.languages.codes import LanguagePair
from dynfact.memory.alignment import Evidence, Features, Link, sure_links
from dynfact.memory.codes import find_codes, readable
from dynfact.memory.entry import MemoryEntry
from dynfact.memory.files import entry_of_string, pairs_by_key
from dynfact.memory.sentence_pairs import contradict, cut_alike, sentences_of
from dynfact.text.markup import Code, Parts, merged, plain_text
from dynfact.text.words import is_in_source_language

logger = logging.getLogger(__name__)

_SEGMENT_SHAPES = {(1, 1): 0.97, (1, 0): 0.01, (0, 1): 0.01, (2, 1): 0.005, (1, 2): 0.005}
_SENTENCE_SHAPES = {(1, 1): 0.9, (1, 0): 0.01, (0, 1): 0.01, (2, 1): 0.04, (1, 2): 0.04}
_NEIGHBOURS = 5
_LEAST_SCORE = -2.5
_GAP_COST = 4
_LONGEST_DOUBT = 50  # segments; a longer run without one sure pair is not the translation
_MARKING_DRAFTS = ("po", "xliff", "xcstrings")
_SUBTITLES = ("srt", "vtt")
_LINK_LABEL = re.compile(r"(?:\]\[|\[\^)([^\[\]]+)\]")
_ANCHORS = re.compile(r'(?:<a id="[^"]*"></a>| *\{:? *#[^{}\n]*\})+(?=[ #]*$)', re.MULTILINE)
_ANCHOR_ABOVE = re.compile(r'^<a id="[^"]*"></a>', re.MULTILINE)


class Kept(NamedTuple):
    """The translation that stood in one place of a running text."""

    entry: MemoryEntry
    source_spelling: str
    spelling: str
    """Both as their files have them. This one is empty if it cannot be moved into another file."""
    flags: tuple[str, ...]


class Previous:
    def __init__(self, old_source: Path, old_translation: Path, pair: LanguagePair, format: str | None = None) -> None:
        self._pair = pair
        self.entries: list[MemoryEntry] = []
        """Sentences and segments with their tags. An exact match goes out unchecked, so a doubtful pair is left out."""
        self._kept: dict[Hashable, Kept] = {}
        source, translation = _read_both(old_source, old_translation, pair, format)
        sources, targets = features_of(source), features_of(translation)
        if sources and targets:
            self._pair_up(source, translation, sources, targets)
        if not (self.entries or self._kept):
            logger.warning("%s: nothing in it can be paired safely with %s", old_translation, old_source)

    def at(self, place: Place) -> Kept | None:
        return next((self._kept[sign] for sign in _signs(place) if sign in self._kept), None)

    def _pair_up(
        self, source: ParsedFile, translation: ParsedFile, sources: dict[Slot, Features], targets: dict[Slot, Features]
    ) -> None:
        ours, theirs = list(sources), list(targets)
        if strings := pairs_by_key(source, translation):
            evidence, doubtful = Evidence([*sources.values()], [*targets.values()]), []
            groups = [([own], [other]) for own, other in strings if own in sources and other in targets]
        else:
            evidence, links = align_segments([*sources.values()], [*targets.values()])
            groups = [([ours[at] for at in link.sources], [theirs[at] for at in link.targets]) for link in links]
            doubtful = list(_in_the_same_place(source.slots, translation.slots, groups))
        pairs = [(own[0], other[0]) for own, other in groups if len(own) == len(other) == 1]
        for own, other in groups:
            sentences = _sentence_entries([it.parts for it in own], [it.parts for it in other], evidence, self._pair)
            self.entries += (it for it in sentences if not (self._is_copy(it) or self._is_outdated(it)))
        for entry in (entry_of_string(*slots) for slots in pairs):
            is_copy = source.format not in ("po", "xcstrings") and self._is_copy(entry)  # those leave a gap
            if not (is_copy or (not strings and self._is_outdated(entry))):
                self.entries.append(entry)
        if not any(slot.key for slot in ours):
            self._keep(source, translation, [*pairs, *doubtful], set(doubtful))

    def _keep(
        self,
        source: ParsedFile,
        translation: ParsedFile,
        pairs: list[tuple[Slot, Slot]],
        doubtful: set[tuple[Slot, Slot]],
    ) -> None:
        places, ours = places_of(source), _spellings(source)
        theirs = _spellings(translation) if source.format == translation.format else {}
        uses = Counter(sign for place in places.values() for sign in _signs(place))
        for own, other in pairs:
            entry = MemoryEntry(own.parts, other.parts)
            if own not in places or not other.text.strip() or self._is_copy(entry):
                continue
            flags = ("unsure-pair",) if (own, other) in doubtful else ("old-fact",) * self._is_outdated(entry)
            spelling = _portable(ours[own], theirs[other]) if own in ours and other in theirs else ""
            kept = Kept(entry, _spelling(own), spelling, flags)
            self._kept |= {sign: kept for sign in _signs(places[own]) if uses[sign] == 1}

    def _is_copy(self, entry: MemoryEntry) -> bool:
        """Whether it was never translated."""
        target = readable(entry.target)
        return readable(entry.source) == target and is_in_source_language(target, self._pair)

    def _is_outdated(self, entry: MemoryEntry) -> bool:
        """Whether its numbers contradict each other, as those of `3 pm` and `15 Uhr` do not."""
        texts = readable(entry.source), readable(entry.target)
        return contradict(*texts) and (not can_compare(self._pair) or bool(wrong_values(*texts, self._pair)))


def _signs(place: Place) -> tuple[Hashable, ...]:
    """The keys by which a place is found again, the most specific first."""
    return ((place.key, place.slot.text), *place.surroundings) if place.key else place.surroundings


def _read_both(
    source: Path, translation: Path, pair: LanguagePair, format: str | None
) -> tuple[ParsedFile, ParsedFile]:
    def read(path: Path, side: Side, format: str | None = format, joins_cues: bool = False) -> ParsedFile:
        check_limits(file := read_file(ReadOptions(path, *pair, side), format, to_translate=joins_cues))
        return file

    ours = read(source, "source")
    try:
        theirs = read(translation, "hypothesis")
    except DynfactError:  # a file with both languages that is not our own output
        theirs = read(translation, "reference")
    if theirs.format in _MARKING_DRAFTS:  # a draft has not been approved, and is no reference
        theirs = read(translation, "reference")
    if ours.format in _SUBTITLES:
        cues, ours = ours, read(source, "source", ours.format, joins_cues=True)
        if len(cues.slots) == len(theirs.slots) and ours.format == theirs.format:
            return ours, _joined_alike(theirs, cues, ours)
    if theirs.format in _SUBTITLES:
        theirs = read(translation, "hypothesis", theirs.format, joins_cues=True)
    return ours, theirs


def _joined_alike(translation: ParsedFile, cues: ParsedFile, passages: ParsedFile) -> ParsedFile:
    """Subtitles with their cues joined where those of the source are, which is given both by cue and joined."""

    def starts(file: ParsedFile) -> list[int]:
        places = accumulate((len(_spelling(chunk)) for chunk in file.chunks), initial=0)
        return [place for place, chunk in zip(places, file.chunks, strict=False) if isinstance(chunk, Slot)]

    openings = set(starts(passages))
    is_opening = dict(zip(translation.slots, (start in openings for start in starts(cues)), strict=True))
    chunks: list[str | Slot] = []
    for chunk in translation.chunks:
        if isinstance(chunk, Slot) and not is_opening[chunk]:
            between = chunks.pop() if isinstance(chunks[-1], str) else ""
            first = cast(Slot, chunks.pop())
            text = _spelling(first) + _spelling(between) + _spelling(chunk)
            chunk = Slot(merged([*first.parts, " ", *chunk.parts]), first.line, partial(_constant, text))
        chunks.append(chunk)
    document = Document("1", [chunk for chunk in chunks if isinstance(chunk, Slot)])
    return replace(translation, chunks=chunks, documents=[document])


def _constant(text: str, _: Parts) -> str:
    return text


def _spelling(chunk: str | Slot) -> str:
    return chunk if isinstance(chunk, str) else chunk.write(chunk.parts)


def _spellings(file: ParsedFile) -> dict[Slot, tuple[str, str]]:
    """Each segment's spelling, and any anchors after it. A heading whose anchor is above it must be written anew."""
    chunks = ["", *map(_spelling, file.chunks), ""]
    return {
        slot: (own, anchors[0] if (anchors := _ANCHORS.match(after)) else "")
        for slot, before, own, after in zip(file.chunks, chunks, chunks[1:], chunks[2:], strict=False)
        if isinstance(slot, Slot) and not _ANCHOR_ABOVE.search(before[-300:])
    }


def _portable(source: tuple[str, str], translation: tuple[str, str]) -> str:
    """A translation's spelling with the anchors that it added, unless Markdown defines one of its links elsewhere."""
    if any(label.lower() not in source[0].lower() for label in _LINK_LABEL.findall(translation[0])):
        return ""
    return translation[0] + ("" if source[1] else translation[1])


def features_of(file: ParsedFile) -> dict[Slot, Features]:
    """The structure shows in what stands before a segment: a heading's sign, a tag, a time, or a block of code."""
    units, before = {}, ""
    for chunk in file.chunks:
        if isinstance(chunk, str):
            before += chunk
        elif readable(parts := find_codes(chunk.parts)):
            units[chunk] = Features.of(parts, filter(None, map(str.strip, before.split("\n")[-4:])))
            before = ""
    return units


def _in_the_same_place(
    sources: list[Slot], targets: list[Slot], groups: list[tuple[list[Slot], list[Slot]]]
) -> Iterator[tuple[Slot, Slot]]:
    """Of two files with equally many segments, those that are not paired and show no sign of having moved."""
    if len(sources) != len(targets):
        return
    index = {slot: at for side in (sources, targets) for at, slot in enumerate(side)}
    spans = [((index[own[0]], index[other[0]]), (index[own[-1]] + 1, index[other[-1]] + 1)) for own, other in groups]
    edges = [(0, 0), *chain.from_iterable(spans), (len(sources), len(targets))]
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        if start[0] == start[1] and end[0] == end[1] and end[0] - start[0] <= _LONGEST_DOUBT:
            yield from zip(sources[start[0] : end[0]], targets[start[0] : end[0]], strict=True)


def align_segments(sources: list[Features], targets: list[Features]) -> tuple[Evidence, list[Link]]:
    evidence = Evidence(sources, targets)
    links = sure_links(sources, targets, evidence, _SEGMENT_SHAPES)
    # A chapter that only one side has distorts the ratio of lengths.
    ratios = [targets[link.targets[0]].length / sources[link.sources[0]].length for link in links]
    if len(ratios) >= _NEIGHBOURS and abs(statistics.median(ratios) / evidence.ratio - 1) > 0.08:
        evidence.ratio = statistics.median(ratios)
        links = sure_links(sources, targets, evidence, _SEGMENT_SHAPES)
    # Unrelated texts have a best alignment too, but only a few scattered pairs of it are sure.
    needed = -_GAP_COST if 2 * len(links) >= min(len(sources), len(targets)) else 4 * _GAP_COST
    return evidence, [
        link for index, link in enumerate(links) if link.score > _LEAST_SCORE and _support(links, index) > needed
    ]


def _support(links: list[Link], index: int) -> float:
    """The evidence for a link and its neighbours together."""
    near = links[max(0, index - _NEIGHBOURS) : index + _NEIGHBOURS + 1]
    gaps = sum(
        earlier.sources.stop != later.sources.start or earlier.targets.stop != later.targets.start
        for earlier, later in pairwise(near)
    )
    return sum(link.score for link in near) - _GAP_COST * gaps


def _sentence_entries(
    own: Sequence[Parts], translated: Sequence[Parts], evidence: Evidence, pair: LanguagePair
) -> Iterator[MemoryEntry]:
    sources = [sentence for segment in own for sentence in sentences_of(find_codes(segment), pair[0])]
    targets = [sentence for segment in translated for sentence in sentences_of(find_codes(segment), pair[1])]
    if not (sources and targets) or len(sources) == len(own) == len(translated) == 1:
        return
    for link in sure_links(
        list(map(Features.of, sources)), list(map(Features.of, targets)), evidence, _SENTENCE_SHAPES
    ):
        source, target = _joined(sources, link.sources, pair[0]), _joined(targets, link.targets, pair[1])
        if cut_alike(plain_text(source), plain_text(target)):
            yield MemoryEntry(source, target)


def _joined(sentences: list[Parts], indices: range, language: str) -> Parts:
    parts: list[str | Code] = []
    for index in indices:
        parts += [" " if parts and language_of(language).has_spaces else "", *sentences[index]]
    return merged(parts)
