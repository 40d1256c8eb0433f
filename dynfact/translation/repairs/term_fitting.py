"""Finding where a term belongs in a draft, and putting it there or mending its grammar by the language's rules."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import regex

from dynfact.backends.protocol import Candidate
from dynfact.languages import language_of
from dynfact.languages.language import Edit, Placement, edited
from dynfact.terms.glossary import Glossary, Term, TermMatch
from dynfact.terms.occurrences import own_occurrences
from dynfact.text.projection import Aligner
from dynfact.text.spans import Span
from dynfact.text.words import LETTER, SPACED_WORD, is_content
from dynfact.translation.gathering import Gatherer
from dynfact.translation.sentence import Sentence

# Where in a translation each of its source's terms stands, or belongs.

_NAME = regex.compile(r"\p{Lu}\p{Ll}|\p{Lu}+ \p{Lu}")  # but not a lone acronym, as in "incident ID"
_BELONGS = 0.35  # the share of a word's attention that has to fall on a term
_LEAST_PEAK = 0.2  # below this, the term was not translated at all


class _TermPlaces:
    """The model is asked for its alignment only when need be."""

    def __init__(
        self, source: str, text: str, matches: Sequence[TermMatch], pair: tuple[str, str], align: Aligner
    ) -> None:
        self.source, self.text, self.matches, self._pair, self._align = source, text, matches, pair, align

    @cached_property
    def _weights(self) -> np.ndarray:
        """Target characters × source characters."""
        return self._align(self.source, self.text)

    def _share(self, part: Span, source: Span) -> float:
        return float(self._weights[slice(*part), slice(*source)].sum(1).mean())

    @cached_property
    def present(self) -> dict[TermMatch, tuple[Span, str]]:
        """The span of each term that is there, and which of its targets that is."""
        present: dict[TermMatch, tuple[Span, str]] = {}
        for term, found in own_occurrences((it.term for it in self.matches), self.text, self._pair[1]).items():
            places = {(min(spans)[0], max(spans)[1]): target for spans, target in found.items()}
            pairs = [(match, span) for match in self.matches if match.term == term for span in places]
            if len(pairs) > 1:
                pairs.sort(key=lambda pair: -self._share(pair[1], pair[0][1:]))
            for match, span in pairs:
                if match not in present and span in places:
                    present[match] = span, places.pop(span)
        return present

    def own_words(self, match: TermMatch) -> Span | None:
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

    def _extends(self, match: TermMatch, shares: dict[Span, float], index: int, inner: int) -> bool:
        """Whether a part belongs to the term, as the one beside it does."""
        part, low = self._parts[index], min(index, inner)
        between = self.text[self._parts[low][1] : self._parts[low + 1][0]]
        if part not in shares or between not in ("", "-", " "):
            return False
        rival = self._rival_share(part, match)
        if between != " ":
            return shares[part] > rival or rival < _LEAST_PEAK
        return " " in self.source[match.start : match.end] and shares[part] > max(rival, _BELONGS)

    def _rival_share(self, part: Span, match: TermMatch) -> float:
        others = (span for span in self._source_words if not match.start <= span[0] < match.end)
        return max((self._share(part, span) for span in others), default=0.0)

    def split_compounds(self, match: TermMatch, span: Span) -> list[int]:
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
        return [
            part
            for word in SPACED_WORD.finditer(self.text)
            for part in language.compound_parts(self.text, *word.span())
        ]

    @cached_property
    def _source_words(self) -> list[Span]:
        """The source's words that have a meaning of their own. The list of stop words holds many nouns."""
        return [
            word.span()
            for word in SPACED_WORD.finditer(self.source)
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


# The edits.

# The nats that a translation may lose by obeying a rule. A rule can misread a sentence that the model wrote freely.
_WORTH_IN_DRAFT, _WORTH_IN_REPAIR = 5.0, 12.0


class TermFitter:
    def __init__(self, model: Gatherer, glossary: Glossary) -> None:
        self._model, self.glossary = model, glossary
        self._grammar = language_of(glossary.target_lang).term_grammar(model.score)

    def swapped(self, sentence: Sentence) -> Iterator[list[str]]:
        """For each missing term in turn, the best candidate with that term in each form that it may need."""
        if not (self._grammar.has_rules and sentence.best.text.strip()):
            return
        places = self._places(sentence)
        for match in places.matches:
            if match not in places.present and not _is_kept(match.term) and (span := places.own_words(match)):
                # Words that the model left in English stand apart, and the term must not be taken for their head.
                is_copied = places.text[slice(*span)].casefold() in sentence.source.casefold()
                hyphens = [Edit(gap, gap + 1, "-") for gap in places.split_compounds(match, span) if is_copied]
                target, is_plural = match.term.targets[0], self.glossary.is_plural(match, sentence.source)
                yield self._grammar.swapped(self._placement(edited(places.text, hyphens), span, target, is_plural))

    def mended(self, sentence: Sentence) -> list[str]:
        """The best candidate with its terms joined to their compounds, or else inflected."""
        places, is_repaired = self._places(sentence), _is_repaired(sentence)
        texts = []
        for match, (span, target) in places.present.items():
            is_plural = self.glossary.is_plural(match, sentence.source)
            if _is_kept(match.term):
                continue
            if self._grammar.has_rules:
                gaps = places.split_compounds(match, span)
                texts += [text for gap in gaps for text in self._grammar.joined(places.text, gap)]
            if self._grammar.has_rules or is_repaired or is_plural:
                texts += self._grammar.inflected(self._placement(places.text, span, target, is_plural))
        return list(dict.fromkeys(text for text in texts if text != places.text))

    def form_for(self, sentence: Sentence, match: TermMatch) -> str:
        """The preferred translation, in the number that the source has."""
        target = match.term.targets[0]
        is_plural = self.glossary.is_plural(match, sentence.source) and not _is_kept(match.term)
        return self._grammar.plural(target) if is_plural else target

    def wrong_numbers(self, sentence: Sentence, text: str) -> int:
        """How many terms a translation has in the plural and the source has not, or the other way round."""
        wanted: dict[str, bool] = {}
        for match in (it for it in sentence.binding_terms if not _is_kept(it.term)):
            if (plural := self._grammar.plural(match.term.targets[0])) != match.term.targets[0]:
                wanted[plural] = wanted.get(plural, False) or self.glossary.is_plural(match, sentence.source)
        respell = language_of(self.glossary.target_lang).respell
        is_there = {plural: respell(plural).lower() in respell(text).lower() for plural in wanted}
        # In German the plural's letters prove nothing: "dem Kunden" is a singular.
        return sum(is_there[it] != wanted[it] for it in wanted if wanted[it] or not self._grammar.has_rules)

    def penalty(self, sentence: Sentence, candidate: Candidate) -> float:
        """The cost of leaving a draft unmended. In a language without rules, only a term's wrong number costs."""
        if not self._grammar.has_rules:
            return _WORTH_IN_DRAFT * self.wrong_numbers(sentence, candidate.text) if _is_repaired(sentence) else 0.0
        if candidate != sentence.best:
            return 0.0
        return _WORTH_IN_REPAIR if _is_repaired(sentence) else _WORTH_IN_DRAFT

    def _placement(self, text: str, span: Span, target: str, is_plural: bool) -> Placement:
        return Placement(text, *span, target, is_plural, self.glossary.genders.get(target, ""))

    def _places(self, sentence: Sentence) -> _TermPlaces:
        pair = self.glossary.source_lang, self.glossary.target_lang
        return _TermPlaces(sentence.source, sentence.best.text, sentence.binding_terms, pair, self._model.align)


def _is_kept(term: Term) -> bool:
    """A name that is not translated is not inflected either."""
    return term.targets[0] == term.source and not term.source.islower()


def _is_repaired(sentence: Sentence) -> bool:
    return any(repair.startswith("term-") for repair in sentence.best.repairs)
