"""Taking a segment apart into sentences to translate, and what stands between them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import regex

from dynfact.documents.coded_text import CodedText
from dynfact.documents.markup import Code, Parts, merged
from dynfact.documents.sentences import cuts_within, sentence_starts
from dynfact.documents.stand_ins import Spoken
from dynfact.languages import language_of

_SYMBOL = "\ufffc"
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
        cuts = [cut for start, end in pairwise(edges) for cut in cuts_within(whole.text, start, end)] if split else []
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
    """Sentences between the cuts, without their margins. A stretch that has no letters stays as it is."""
    seen = list(whole.text)
    for place, code in whole.words:
        is_symbol = not isinstance(code, Spoken) and not regex.search(r"[\p{L}\p{N}%{}<>\[\]\\]", code.raw)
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
    stretches = whole.cut(ranges)
    return [item for index, stretch in enumerate(stretches) for item in ([stretch] if index % 2 else stretch.parts())]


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
