"""Sentences: where they begin, and taking a segment apart into them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import regex
import sentencex

from dynfact.languages import conventions_of, has_conventions, language_of
from dynfact.languages.codes import primary_language
from dynfact.languages.morphology import LETTERS
from dynfact.text.markup import Code, CodedText, Parts, merged
from dynfact.text.stand_ins import Spoken
from dynfact.text.words import is_content

_LONGEST_SENTENCE = 600
"""In characters. Models are trained on sentences, and drop parts of anything much longer."""
_PART = 250

# The splitter leaves quotations whole, however long. Hidden from it, they are split like other text.
# It also crashes on some spaces outside ASCII.
_HIDDEN = re.compile(r'["“”„«»()\[\]「」『』（）\s\x1c-\x1f]')
_PAUSES = list(map(regex.compile, [r"[.!?…;:]\s+|[。！？；]", r",\s+|\s[-–—]+\s+|[，、]", r"\s+"]))
_ASIDE = regex.compile(
    r"(?=[\[(])(?<=^[\s-]*|\p{L}{3}[.!?…]\s+)"
    r"(?:\[\p{L}[\p{L} ,'’-]{3,60}\]|\((?![ivx]+\))\p{L}[\p{Ll} ,'’-]{3,60}\))(?:\s+(?=\p{Lu})|\s*$)"
)
_CHARACTER = regex.compile(r"\X")


def sentence_starts(text: str, language: str, if_in_doubt: bool = False) -> list[int]:
    """The places after the first where a sentence begins. `if_in_doubt` is whether one does after "etc."."""
    starts, hidden = [], _HIDDEN.sub(" ", text)
    for found in sentencex.get_sentence_boundaries(primary_language(language), hidden):
        word = found["start_index"] + len(found["text"]) - len(found["text"].lstrip())
        if not found["start_index"] or word >= len(text) or text[word].islower():
            continue
        if _follows_abbreviation(hidden, word, language, not if_in_doubt):
            continue
        start = word
        while start and text[start - 1] in '"“„«([「『（':
            start -= 1
        if start and (text[start - 1].isspace() or not text[start - 1].isascii()):
            starts.append(start)
    return sorted({*starts, *_edges_of_asides(text)}) if "[" in text or "(" in text else starts


def _edges_of_asides(text: str) -> list[int]:
    """What stands in brackets between sentences, as `[door slams]` does, would be copied as part of one."""
    edges = (edge for found in _ASIDE.finditer(text) for edge in found.span())
    return [edge for edge in edges if edge < len(text) and any(map(str.isalpha, text[:edge]))]


def pause_near_middle(text: str, start: int, end: int) -> int:
    """The best place to cut a sentence in two: after the strongest punctuation in its middle half."""
    margin, middle = (end - start) // 4, (start + end) // 2
    low, high = start + margin, end - margin
    # Any character will do if there is no pause, so only the few in the middle are listed.
    for pause, reach in [*((pause, high - low) for pause in _PAUSES), (_CHARACTER, 32)]:
        if places := [it.end() for it in pause.finditer(text, max(low, middle - reach), min(high, middle + reach))]:
            return min(places, key=lambda place: abs(place - middle))
    return middle


def _cuts_within(text: str, start: int, end: int) -> list[int]:
    """Where to cut a sentence that is too long."""
    cuts = [start, end]
    while end - start > _LONGEST_SENTENCE and (long := [(a, b) for a, b in pairwise(cuts) if b - a > _PART]):
        cuts = sorted([*cuts, *(pause_near_middle(text, a, b) for a, b in long)])
    return cuts[1:-1]


# Full stops that belong to an abbreviation, and end no sentence.

_WORD_BEFORE = regex.compile(r"(?r)(?<![\p{L}\p{N}/_-])(?:\d+)?(?P<word>\p{L}[\p{L}.-]{0,10})\.\s+")
_NUMBERING = regex.compile(r"[§#(]?\s?\d|[IVXL]{2,}\b|[A-Z](?:\d|[.,)]|$)|[B-HJ-Z]\b(?!['’-])")
_DOTTED = regex.compile(r"(?:\p{L}{1,2}\.)+\p{L}")  # U.S. and p.m.


def _follows_abbreviation(text: str, start: int, language: str, if_in_doubt: bool = True) -> bool:
    """Whether what seems to begin a sentence at `start` only goes on after an abbreviation.

    Some, such as "etc.", can end a sentence. They are taken to do so before a word such as "The", and are otherwise
    in doubt.
    """
    before = _WORD_BEFORE.match(text, 0, start)
    if not (before and has_conventions(language)):
        return False
    conventions, written = conventions_of(language), before["word"]
    word, is_acronym = written.lower(), len(written) > 1 and written.isupper() and not text.isupper()
    if word in conventions.leading_abbreviations and not is_acronym:
        return True
    if word in conventions.numbering_abbreviations and _NUMBERING.match(text, start):
        return True
    if not ((word in conventions.other_abbreviations and not is_acronym) or _DOTTED.fullmatch(word)):
        return False
    after = LETTERS.match(text, start)
    return if_in_doubt and not (after and _begins_sentences(after[0], text, language))


def _begins_sentences(word: str, text: str, language: str) -> bool:
    return word in ("A", "I") or ((word.istitle() or text.isupper()) and not is_content(word, language))


# Taking a segment apart into sentences to translate, and what stands between them.

_SYMBOL = "\ufffc"
_NO_SYMBOL = regex.compile(r"[\p{L}\p{N}%{}<>\[\]\\]")
# Bullets, numbering and decoration are copied: a model would drop them or translate around them.
_BEFORE = regex.compile(rf"(?:[\s{_SYMBOL}]|(?:[-–—*•·#>|=]+|\d{{1,3}}[.)])(?=\s)(?!\s+\p{{Ll}}?\d))*+")
_AFTER = regex.compile(rf"(?r)(?:[\s{_SYMBOL}]|(?<=\s)[*#|=]+)*")
_QUOTES = regex.compile('["“”„«»()]')
_ODD_BREAKS = str.maketrans(dict.fromkeys("\r\x0b\x0c\x1c\x1d\x1e\x85\u2028\u2029", " "))


@dataclass(frozen=True)
class Layout:
    items: list[str | Code | CodedText]
    """Each `CodedText` is a sentence, and the rest is copied."""
    was_cut: bool = False
    """True if a sentence was too long, and is several here."""

    @property
    def sentences(self) -> list[CodedText]:
        return [item for item in self.items if isinstance(item, CodedText)]

    def assemble(self, translations: Sequence[Parts], target_lang: str) -> list[str | Code]:
        """Put a translation in the place of each sentence. The target language decides on spaces between them."""
        space, waiting = " " if language_of(target_lang).has_spaces else "", iter(translations)
        parts: list[str | Code] = []
        for before, item, after in zip([None, *self.items], self.items, [*self.items[1:], None], strict=False):
            follows_sentence = isinstance(before, CodedText)
            if isinstance(item, CodedText):
                parts += [space if follows_sentence else "", *next(waiting)]
            elif item == " " and follows_sentence and isinstance(after, CodedText):
                parts.append(space)
            else:
                parts.append(item.translate(_ODD_BREAKS) if isinstance(item, str) else item)
        return merged(parts)


def split_segment(parts: Parts, language: str, split: bool, if_in_doubt: bool = False) -> Layout:
    """`if_in_doubt` is whether to split after an abbreviation that may end a sentence."""
    items: list[str | Code | CodedText] = []
    was_cut = False
    for is_break, run in groupby(parts, key=lambda part: isinstance(part, Code) and part.kind == "break"):
        if is_break:
            items += run
            continue
        whole = CodedText.of(list(run))
        starts = sentence_starts(_without_false_initials(whole), language, if_in_doubt) if split else []
        edges = [0, *starts, len(whole.text)]
        cuts = [cut for start, end in pairwise(edges) for cut in _cuts_within(whole.text, start, end)] if split else []
        was_cut = was_cut or bool(cuts)
        items += cut_at(whole, sorted([*edges[1:-1], *cuts]))
    return Layout(items, was_cut)


def _without_false_initials(whole: CodedText) -> str:
    """The letter in the place of a code would pass for an initial, so that no sentence could end in a placeholder."""
    text = list(whole.text)
    for place, code in whole.words:
        if whole.text.startswith(".", place + 1) and not (len(code.raw) == 1 and code.raw.isalpha()):
            text[place] = "_"
    return "".join(text)


def cut_at(whole: CodedText, cuts: list[int]) -> list[str | Code | CodedText]:
    """Sentences between the cuts, without their margins. A section that has no letters stays as it is."""
    seen = list(whole.text)
    for place, code in whole.words:
        is_symbol = not isinstance(code, Spoken) and not _NO_SYMBOL.search(code.raw)
        seen[place] = _SYMBOL if is_symbol else "§"
    text, ranges = "".join(seen), []
    for start, end in pairwise([0, *cuts, len(text)]):
        before, after = _BEFORE.match(text, start, end), _AFTER.match(text, start, end)
        assert before is not None and after is not None
        start, end = before.end(), after.start()
        if cuts and end - start > 2 and len(_QUOTES.findall(text, start, end)) == 1:  # we cut a quotation apart
            if _QUOTES.match(text[start]):
                start += 1
            elif _QUOTES.match(text[end - 1]):
                end -= 1
        if any(map(str.isalpha, text[start:end])):
            ranges.append((start, end))
    sections = whole.cut(ranges)
    return [item for index, section in enumerate(sections) for item in ([section] if index % 2 else section.parts())]


def with_word_codes(sentence: CodedText, texts: list[str]) -> tuple[CodedText, list[Code]]:
    """The sentence with more of its text made into word codes, and those codes."""
    if not texts:
        return sentence, []
    pattern = regex.compile("(" + "|".join(map(regex.escape, sorted(texts, key=len, reverse=True))) + r")(?!\d)")
    parts = [
        Code(str(text)) if index % 2 else text
        for part in sentence.parts()
        for index, text in enumerate(pattern.split(part) if isinstance(part, str) else [part])
    ]
    result = CodedText.of(parts)
    return result, [code for _, code in result.words if code not in {old for _, old in sentence.words}]
