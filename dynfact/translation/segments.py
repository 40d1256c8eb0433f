"""Taking a segment apart into sentences to translate, and what stands between them."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby, pairwise

import regex

from dynfact.documents.markup import Code, Parts, merged
from dynfact.documents.sentences import cuts_within, sentence_starts
from dynfact.documents.text import primary_language
from dynfact.translation.sentence import Sentence

_SYMBOL = "\ufffc"
# Bullets, numbering and decoration are copied: a model would drop them or translate around them.
_BEFORE = regex.compile(rf"(?:[\s{_SYMBOL}]|(?:[-–—*•·#>|=]+|\d{{1,3}}[.)])(?=\s)(?!\s+\p{{Ll}}?\d))*+")
_AFTER = regex.compile(rf"(?r)(?:[\s{_SYMBOL}]|(?<=\s)[*#|=]+)*")
_QUOTES = regex.compile('["“”„«»()]')
_ODD_BREAKS = str.maketrans(dict.fromkeys("\r\x0b\x0c\x1c\x1d\x1e\x85\u2028\u2029", " "))


@dataclass(frozen=True)
class Plan:
    items: list[str | Code | Sentence]
    was_cut: bool
    """True if a sentence was too long, and is several here."""
    repairs: tuple[str, ...] = ()
    """What has already been put in the place of the source's text."""

    @property
    def sentences(self) -> list[Sentence]:
        return [item for item in self.items if isinstance(item, Sentence)]

    def assemble(self, translations: Mapping[Sentence, Parts], target_lang: str) -> list[str | Code]:
        uses_spaces = primary_language(target_lang) not in ("zh", "ja")
        parts: list[str | Code] = []
        for before, item, after in zip([None, *self.items], self.items, [*self.items[1:], None], strict=False):
            follows_sentence = isinstance(before, Sentence)
            if isinstance(item, Sentence):
                parts += [" " * (follows_sentence and uses_spaces), *translations[item]]
            elif uses_spaces or item != " " or not (follows_sentence and isinstance(after, Sentence)):
                parts.append(item.translate(_ODD_BREAKS) if isinstance(item, str) else item)
        return merged(parts)


def plan_segment(parts: Parts, language: str, split: bool) -> Plan:
    items: list[str | Code | Sentence] = []
    was_cut = False
    for is_break, run in groupby(parts, key=lambda part: isinstance(part, Code) and part.kind == "break"):
        if is_break:
            items += run
            continue
        whole = Sentence.of(list(run))
        edges = [0, *(sentence_starts(whole.text, language) if split else []), len(whole.text)]
        cuts = [cut for start, end in pairwise(edges) for cut in cuts_within(whole.text, start, end)] if split else []
        was_cut |= bool(cuts)
        items += cut_at(whole, sorted([*edges[1:-1], *cuts]))
    return Plan(items, was_cut)


def cut_at(whole: Sentence, cuts: list[int]) -> list[str | Code | Sentence]:
    """Sentences between the cuts, without their margins. A stretch that has no letters stays as it is."""
    seen = list(whole.text)
    for place, code in whole.words:
        is_symbol = not regex.search(r"[\p{L}\p{N}%{}<>\[\]\\]", code.raw)
        seen[place] = _SYMBOL if is_symbol else "§"
    text, ranges = "".join(seen), []
    for start, end in pairwise([0, *cuts, len(text)]):
        before, after = _BEFORE.match(text, start, end), _AFTER.match(text, start, end)
        assert before is not None and after is not None
        start, end = before.end(), after.start()
        if cuts and end - start > 2 and len(_QUOTES.findall(text, start, end)) == 1:  # we cut a quotation apart
            start, end = start + bool(_QUOTES.match(text[start])), end - bool(_QUOTES.match(text[end - 1]))
        if any(map(str.isalpha, text[start:end])):
            ranges.append((start, end))
    pieces = whole.cut(ranges)
    return [item for index, piece in enumerate(pieces) for item in ([piece] if index % 2 else piece.parts())]


def with_words(sentence: Sentence, texts: list[str]) -> tuple[Sentence, list[Code]]:
    """The sentence with more of its text made into word codes, and those codes."""
    if not texts:
        return sentence, []
    pattern = regex.compile("(" + "|".join(map(regex.escape, sorted(texts, key=len, reverse=True))) + r")(?!\d)")
    parts = [
        Code(str(piece)) if index % 2 else piece
        for part in sentence.parts()
        for index, piece in enumerate(pattern.split(part) if isinstance(part, str) else [part])
    ]
    result = Sentence.of(parts)
    return result, [code for _, code in result.words if code not in {old for _, old in sentence.words}]
