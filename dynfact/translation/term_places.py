"""Where in a translation each of its source's terms stands, or belongs."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import regex

from dynfact.documents.projection import Aligner
from dynfact.documents.spans import LETTER, Span
from dynfact.documents.words import is_content
from dynfact.languages import language_of
from dynfact.terms.glossary import Match
from dynfact.terms.occurrences import own_occurrences

_WORD = regex.compile(f"{LETTER}+")
_NAME = regex.compile(r"\p{Lu}\p{Ll}|\p{Lu}+ \p{Lu}")  # but not a lone acronym, as in "incident ID"
_BELONGS = 0.35  # the share of a word's attention that has to fall on a term
_LEAST_PEAK = 0.2  # below this, the term was not translated at all


class TermPlaces:
    """The model is asked for its alignment only when need be."""

    def __init__(self, source: str, text: str, matches: Sequence[Match], pair: tuple[str, str], align: Aligner) -> None:
        self.source, self.text, self.matches, self._pair, self._align = source, text, matches, pair, align

    @cached_property
    def _weights(self) -> np.ndarray:
        """Target characters × source characters."""
        return self._align(self.source, self.text)

    def _share(self, part: Span, source: Span) -> float:
        return float(self._weights[slice(*part), slice(*source)].sum(1).mean())

    @cached_property
    def present(self) -> dict[Match, tuple[Span, str]]:
        """The span of each term that is there, and which of its targets that is."""
        present: dict[Match, tuple[Span, str]] = {}
        for term, found in own_occurrences((it.term for it in self.matches), self.text, self._pair[1]).items():
            places = {(min(spans)[0], max(spans)[1]): target for spans, target in found.items()}
            pairs = [(match, span) for match in self.matches if match.term == term for span in places]
            if len(pairs) > 1:
                pairs.sort(key=lambda pair: -self._share(pair[1], pair[0][1:]))
            for match, span in pairs:
                if match not in present and span in places:
                    present[match] = span, places.pop(span)
        return present

    def own_words(self, match: Match) -> Span | None:
        """What the model wrote for a term that is missing: some words, or some parts of a compound."""
        taken = [(start, start + len(target)) for (start, _), target in self.present.values()]
        parts = [part for part in self._parts if not any(start < part[1] - 2 and part[0] < end for start, end in taken)]
        parts = [part for part in parts if not regex.search(r"\d", self.text[slice(*part)])]  # numbers and stand-ins
        shares = {part: self._share(part, match[1:]) for part in parts}
        content = [part for part in parts if not self._is_function_word(part)]
        peak = max(content, key=shares.__getitem__, default=None)
        if peak is None or shares[peak] < max(_LEAST_PEAK, self._rival_share(peak, match)):
            return None  # the model left the term out, and this is another word's translation
        first = last = self._parts.index(peak)
        while first and self._extends(match, shares, first - 1, first):
            first -= 1
        while last + 1 < len(self._parts) and self._extends(match, shares, last + 1, last):
            last += 1
        run = [part for part in self._parts[first : last + 1] if part in content]
        return run[0][0], run[-1][1]

    def _extends(self, match: Match, shares: dict[Span, float], index: int, inner: int) -> bool:
        """Whether a part belongs to the term, as the one beside it does."""
        part, low = self._parts[index], min(index, inner)
        between = self.text[self._parts[low][1] : self._parts[low + 1][0]]
        if part not in shares or between not in ("", "-", " "):
            return False
        rival = self._rival_share(part, match)
        if between != " ":
            return shares[part] > rival or rival < _LEAST_PEAK
        return " " in self.source[match.start : match.end] and shares[part] > max(rival, _BELONGS)

    def _rival_share(self, part: Span, match: Match) -> float:
        others = (span for span in self._source_words if not match.start <= span[0] < match.end)
        return max((self._share(part, span) for span in others), default=0.0)

    def split_compounds(self, match: Match, span: Span) -> list[int]:
        """The spaces around a term's words that separate what is one compound in the source."""
        gaps = []
        for is_before in (True, False):
            source, word = (match.start, match.end), span
            while (joined := self._joined_to(source, is_before)) and (
                beside := _beside(self.text, word, is_before, " ")
            ):
                is_noun = self.text[beside[0]].isupper() and not self._is_function_word(beside)
                if not is_noun or self._share(beside, joined) < _BELONGS:
                    break
                gaps.append(beside[1] if is_before else beside[0] - 1)
                source, word = joined, beside
        return gaps

    def _joined_to(self, span: Span, is_before: bool) -> Span | None:
        """The noun beside some words of the source. One that follows as their name is not joined: "the page Help"."""
        if not (word := _beside(self.source, span, is_before, " -")):
            return None
        if is_before:
            return word if self._class_at(*word) in ("noun", "name") else None
        is_name = self.source[span[0]].islower() and _NAME.match(self.source, word[0])
        return word if self._class_at(*word) == "noun" and not is_name else None

    @cached_property
    def _parts(self) -> list[Span]:
        language = language_of(self._pair[1])
        return [part for word in _WORD.finditer(self.text) for part in language.compound_parts(self.text, *word.span())]

    @cached_property
    def _source_words(self) -> list[Span]:
        """Those with a meaning of their own. The list of stop words holds many nouns."""
        return [
            word.span()
            for word in _WORD.finditer(self.source)
            if self._class_at(*word.span()) in ("noun", "name") or is_content(word[0], self._pair[0])
        ]

    def _is_function_word(self, part: Span) -> bool:
        return self.text[slice(*part)].lower() in language_of(self._pair[1]).function_words

    def _class_at(self, start: int, end: int) -> str | None:
        classes = language_of(self._pair[0]).word_classes(self.source)
        return next((kind for low, high, kind in classes if low < end and start < high), None)


def _beside(text: str, span: Span, is_before: bool, separators: str) -> Span | None:
    """The word before or after those that hold a span, if only a separator is between them."""
    if is_before:
        found = regex.search(rf"(?r)({LETTER}+)[{separators}]{LETTER}*$", text[: span[0]])
    else:
        found = regex.match(rf"{LETTER}*[{separators}]({LETTER}+)", text, pos=span[1])
    return found.span(1) if found else None
