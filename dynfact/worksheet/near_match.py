"""A row's near matches as a text that a person can start from, with the row's own tags in it."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from dynfact.languages.codes import LanguagePair
from dynfact.memory.code_transfer import transfer
from dynfact.memory.codes import Pairing, content_of, readable, remembered
from dynfact.memory.entry import MemoryEntry
from dynfact.memory.store import Store
from dynfact.text.diff import NEAR_PERCENT, word_shares
from dynfact.text.markup import Code, Parts
from dynfact.text.projection import Aligner
from dynfact.text.sentences import sentence_starts
from dynfact.text.words import words_of
from dynfact.translation.results import MemoryMatch
from dynfact.worksheet.rows import Row


def with_matches(
    row: Row, corrections: Sequence[MemoryEntry], stores: Sequence[Store], pair: LanguagePair, align: Aligner
) -> str | None:
    """A match for one sentence of a paragraph takes the place of that sentence in the draft."""
    matches = [it for it in row.draft.matches if it.percent >= NEAR_PERCENT] if row.draft else []
    if not (row.draft and matches):
        return None
    sources, drafts = _sentences(row.source, pair[0]), _sentences(row.draft.text, pair[1])
    for match in matches:
        matched = "".join(text for kind, text in match.differences if kind != "removed")
        candidates = [row.source, *sources]
        best = int(word_shares([words_of(matched)], [words_of(row.plain(it)) for it in candidates]).argmax())
        parts = _with_codes(row.labels.read(candidates[best]), *_coded(match, corrections, stores), align)
        text = row.labels.tidy(row.labels.show(parts or [match.translation]))
        if best == 0:
            return text
        place = (2 * best - 1) * len(drafts) // (2 * len(sources))  # the model may have joined or split sentences
        drafts[place] = text + drafts[place][len(drafts[place].rstrip()) :]
    return "".join(drafts)


def _sentences(text: str, language: str) -> list[str]:
    return [text[start:end] for start, end in pairwise([0, *sentence_starts(text, language), len(text)])]


def _coded(match: MemoryMatch, corrections: Sequence[MemoryEntry], stores: Iterable[Store]) -> tuple[Parts, Parts]:
    """The match's source and translation with the codes that its memory has for them."""
    found: list[tuple[Parts, Parts]] = [(remembered(it.source), remembered(it.target)) for it in reversed(corrections)]
    found += [piece.with_codes() for store in stores for piece in store.pieces_of(match.source, 1)]
    texts = match.source, match.translation
    return next((it for it in found if tuple(map(readable, it)) == texts), ([match.source], [match.translation]))


def _with_codes(own: Parts, source: Parts, target: Parts, align: Aligner) -> Parts | None:
    """Where both sources have as many codes of a kind, they are taken to correspond. The aligner places other tags."""
    ours, theirs = ([part for part in side if isinstance(part, Code)] for side in (own, source))
    pairs: dict[Code, Code] = {}
    for kind in {code.kind for code in ours}:
        left, right = ([code for code in side if code.kind == kind] for side in (ours, theirs))
        if len(left) == len(right):
            pairs.update(zip(left, right, strict=True))
    # A placeholder that the match lacks has no place in it, and is left for the person to insert.
    unpaired = {code for code in ours if code.kind == "word" and code not in pairs}
    lacking = {code for code in unpaired if content_of(code) not in readable(target)}
    dropped = {code for code in theirs if code.kind != "word"} - set(pairs.values())
    return transfer([part for part in own if part not in lacking], source, target, Pairing(pairs, dropped), align)
