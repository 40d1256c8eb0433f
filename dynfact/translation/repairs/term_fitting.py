"""Finding where a term belongs in a draft, and putting it there or mending its grammar by the language's rules."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, islice

import numpy as np
import regex

from dynfact.backends.protocol import Candidate
from dynfact.languages import language_of
from dynfact.languages.language import Edit, Placement, edited
from dynfact.languages.morphology import is_common_word
from dynfact.memory.translation_memory import Memory
from dynfact.terms.glossary import Glossary, Term, TermMatch
from dynfact.terms.occurrences import missing, own_occurrences
from dynfact.text.projection import Aligner
from dynfact.text.spans import Span
from dynfact.text.words import LETTER, SPACED_WORD, is_content
from dynfact.translation.gathering import Gatherer
from dynfact.translation.sentence import Sentence

# Where in a translation each of its source's terms stands, or belongs.

_NAME = regex.compile(r"\p{Lu}\p{Ll}|\p{Lu}+ \p{Lu}")  # but not a lone acronym, as in "incident ID"
_SIGN = regex.compile(r"[^\w\s'’,-]")
_HYPHENATED = rf"(?:{LETTER}|-)"
_LONGEST_COMPOUND = 3  # nouns on either side of a term
_BELONGS = 0.35  # the share of a word's attention that has to fall on a term
_LEAST_PEAK = 0.2  # below this, the term was not translated at all
_CLEAR = 0.45  # above this, a word surely translates what it attends to


class _TermPlaces:
    """The model is asked for its alignment only when need be."""

    def __init__(
        self, source: str, text: str, matches: Sequence[TermMatch], pair: tuple[str, str], align: Aligner
    ) -> None:
        self.source, self.text, self.matches, self._pair, self._align = source, text, matches, pair, align
        self._shares: dict[Span, np.ndarray] = {}

    @cached_property
    def _weights(self) -> np.ndarray:
        """Target characters × source characters."""
        return self._align(self.source, self.text)

    def _share(self, part: Span, source: Span) -> float:
        if part not in self._shares:  # as running sums, since each part is asked about every word
            self._shares[part] = np.append(0, self._weights[slice(*part)].mean(0).cumsum())
        return float(self._shares[part][source[1]] - self._shares[part][source[0]])

    @cached_property
    def present(self) -> dict[TermMatch, tuple[Span, str]]:
        """The span of each term that is there, and which of its targets that is."""
        present: dict[TermMatch, tuple[Span, str]] = {}
        for term, found in own_occurrences((it.term for it in self.matches), self.text, self._pair[1]).items():
            places = {(min(spans)[0], max(spans)[1]): target for spans, target in found.items()}
            for span in list(self._for_other_nouns(term, places)):
                del places[span]
            pairs = [(match, span) for match in self.matches if match.term == term for span in places]
            if len(pairs) > 1:
                pairs.sort(key=lambda pair: -self._share(pair[1], pair[0][1:]))
            for match, span in pairs:
                if match not in present and span in places:
                    present[match] = span, places.pop(span)
        return present

    def _for_other_nouns(self, term: Term, places: dict[Span, str]) -> Iterator[Span]:
        """Where a noun's translation stands only because another noun of the source was given it too."""
        own = [match[1:] for match in self.matches if match.term.targets == term.targets]
        if term.is_kept or all(self._class_at(end - 1, end) not in ("noun", None) for _, end in own):
            return
        nouns = (word for word in self._source_words if self._class_at(*word) in ("noun", None))
        others = [word for word in nouns if all(word[1] + 1 < start or end + 1 < word[0] for start, end in own)]
        for (start, end), target in places.items() if others else ():
            part = start, min(end, start + len(target))
            rival = max(self._share(part, word) for word in others)
            if rival > max(_CLEAR, 3 * sum(self._share(part, source) for source in own)):
                # Attention is blurred inside a compound, so the model's own word for the term has to be there too.
                rest = (it for it in self._parts if not any(low < it[1] and it[0] < high for low, high in places))
                if any(self._share(it, at) > _CLEAR for it in rest if not self._is_function_word(it) for at in own):
                    yield start, end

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
        return self._with_signs((run[0][0], run[-1][1]), match)

    def _with_signs(self, span: Span, match: TermMatch) -> Span:
        """The model's words for a term such as `I/O` or `plug-in (beta)` reach as far as the term's signs join them."""
        written = self.source[match.start : match.end]
        if not (signs := regex.escape("".join(set(_SIGN.findall(written))))):
            return span
        joining = (
            rf"(?:[\w{signs}-]|(?<=\w) (?=[(\[])|(?<=[&/+]) | (?=[&/+] ))+" if " " in written else rf"[\w{signs}-]+"
        )
        for pattern in (regex.escape(written), joining):
            for found in regex.finditer(pattern, self.text, regex.IGNORECASE):
                if found.start() < span[1] and span[0] < found.end() and _SIGN.search(found[0].rstrip(".")):
                    end = found.end() - (found[0].endswith(".") and not written.endswith("."))
                    return min(span[0], found.start()), max(span[1], end)
        return span

    def _extends(self, match: TermMatch, shares: dict[Span, float], index: int, inner: int) -> bool:
        """Whether a part belongs to the term, as the one beside it does."""
        part, low = self._parts[index], min(index, inner)
        between = self.text[self._parts[low][1] : self._parts[low + 1][0]]
        if part not in shares or between not in ("", "-", " ", "- "):
            return False
        rival = self._rival_share(part, match)
        if " " not in between:
            return shares[part] > rival or rival < _LEAST_PEAK
        is_phrase = bool(regex.search(r"[ &/]", self.source[match.start : match.end]))
        return is_phrase and shares[part] > max(rival, _BELONGS)

    def _rival_share(self, part: Span, match: TermMatch) -> float:
        others = (span for span in self._source_words if not match.start <= span[0] < match.end)
        return max((self._share(part, span) for span in others), default=0.0)

    def split_compounds(self, match: TermMatch, span: Span) -> list[int]:
        """The spaces around a term's words that separate what is one compound in the source."""
        gaps = []
        for is_before in (True, False):
            source, word = self._joined_to((match.start, match.end), is_before), span
            for _ in range(_LONGEST_COMPOUND):
                if not (source and (beside := _beside(self.text, word, is_before, " ", _HYPHENATED))):
                    break
                is_noun = self.text[beside[0]].isupper() and not self._is_function_word(beside)
                if not is_noun or self._share(beside, source) < _BELONGS:
                    break
                gaps.append(beside[1] if is_before else beside[0] - 1)
                word = beside
        return gaps

    def _joined_to(self, span: Span, is_before: bool) -> Span | None:
        """The nouns in a row beside some words of the source. A name that follows is not joined: "Judge Freeman"."""
        row: list[Span] = []
        while len(row) < _LONGEST_COMPOUND and (word := _beside(self.source, span, is_before, " -", LETTER)):
            kind = self._class_at(*word)
            is_noun = kind != "name" and is_common_word(self.source[slice(*word)], self._pair[0])
            # After a word in lower case, any capital marks a name: "the page Help".
            is_name = not is_before and _NAME.match(self.source, word[0])
            is_name = is_name and (self.source[span[0]].islower() or not is_noun)
            is_in_label = word[0] > 0 and all(_NAME.match(self.source, it[0]) for it in (word, span))
            is_in_label = is_in_label and is_content(self.source[slice(*word)], self._pair[0])
            if is_name or not (kind == "noun" or (kind == "name" and is_before) or is_in_label):
                break
            row.append(span := word)
        return (min(row)[0], max(row)[1]) if row else None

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
        return language_of(self._pair[1]).is_function_word(self.text[slice(*part)])

    def _class_at(self, start: int, end: int) -> str | None:
        classes = language_of(self._pair[0]).word_classes(self.source)
        first = bisect_right(classes, start, key=lambda word: word[1])
        return next((kind for low, _, kind in classes[first : first + 1] if low < end), None)


def _beside(text: str, span: Span, is_before: bool, separators: str, letter: str) -> Span | None:
    """The word before or after those that hold a span, if only a separator is between them."""
    if is_before:
        found = regex.match(rf"(?r)({letter}+)[{separators}]{letter}*", text, endpos=span[0])
    else:
        found = regex.match(rf"{letter}*[{separators}]({letter}+)", text, pos=span[1])
    return found.span(1) if found else None


# The edits.

# The nats that a translation may lose by obeying a rule. A rule can misread a sentence that the model wrote freely.
_WORTH_IN_DRAFT, _WORTH_IN_REPAIR = 5.0, 12.0
_WORTH_OF_COMPOUND = 100.0  # a model finds any new one unlikely, so it only chooses how it is spelt
_EXAMPLES = 40  # of the memory's sentences that are read for a term's gender
_AT_ONCE = 8  # terms of a sentence that one step offers edits for, since the model reads all of it for each edit


class TermFitter:
    def __init__(self, model: Gatherer, glossary: Glossary, memory: Memory | None) -> None:
        self._model, self.glossary, self._memory = model, glossary, memory
        self._remembered: dict[tuple[str, str], str] = {}
        self._grammar = language_of(glossary.target_lang).term_grammar(model.score)
        self.has_rules = self._grammar.has_rules

    def missed(self, sentence: Sentence, text: str) -> list[TermMatch]:
        """The terms that a translation lacks, or is known to have only for another word."""
        known = sentence.lacking_terms.get((text, *sentence.binding_terms))
        return known or missing(sentence.binding_terms, text, self.glossary.target_lang)

    def locate(self, drafts: Sequence[tuple[Sentence, str]]) -> None:
        """Find out by alignment which terms these translations really have."""

        def lacking(draft: tuple[Sentence, str]) -> list[TermMatch]:
            places, counted = self._places(*draft), self.missed(*draft)
            absent = [match for match in places.matches if match not in places.present]
            return absent if len(absent) > len(counted) else []

        new = [(it, text) for it, text in drafts if (text, *it.binding_terms) not in it.lacking_terms]
        for (sentence, text), matches in zip(new, self._model.each(lacking, new), strict=True):
            sentence.lacking_terms[text, *sentence.binding_terms] = matches

    def swapped(self, sentence: Sentence) -> Iterator[list[str]]:
        """For each missing term in turn, the best candidate with that term in each form that it may need."""
        if not sentence.best.text.strip():
            return
        places = self._places(sentence, sentence.best.text)
        absent = (match for match in places.matches if match not in places.present and not match.term.is_kept)
        for match in islice(absent, _AT_ONCE):
            if span := places.own_words(match):
                # Words that the model left in English stand apart, and the term must not be taken for their head.
                is_copied = places.text[slice(*span)].casefold() in sentence.source.casefold()
                hyphens = [Edit(gap, gap + 1, "-") for gap in places.split_compounds(match, span) if is_copied]
                target, is_plural = match.term.targets[0], self.glossary.is_plural(match, sentence.source)
                gender = self._gender(match.term, target)
                yield self._grammar.swapped(Placement(edited(places.text, hyphens), *span, target, is_plural, gender))

    def mended(self, sentence: Sentence) -> list[str]:
        """The best candidate with its terms joined to their compounds, or else inflected."""
        places, is_repaired = self._places(sentence, sentence.best.text), _is_repaired(sentence)
        offers: list[list[str]] = []
        for match, (span, target) in places.present.items():
            texts = []
            is_plural = self.glossary.is_plural(match, sentence.source)
            if match.term.is_kept:
                continue
            if self.has_rules:
                gaps = places.split_compounds(match, span)
                texts += [text for gap in gaps for text in self._grammar.joined(places.text, gap)]
            if self.has_rules or is_repaired or is_plural:
                gender = self._gender(match.term, target)
                texts += self._grammar.inflected(Placement(places.text, *span, target, is_plural, gender))
            offers += filter(None, [[text for text in texts if text != places.text]])
            if len(offers) == _AT_ONCE:
                break
        return list(dict.fromkeys(chain(*offers)))

    def form_for(self, sentence: Sentence, match: TermMatch) -> str:
        """The preferred translation, in the number that the source has."""
        target = match.term.targets[0]
        is_plural = self.glossary.is_plural(match, sentence.source) and not match.term.is_kept
        return self._grammar.plural(target) if is_plural else target

    def wrong_numbers(self, sentence: Sentence, text: str) -> int:
        """How many terms a translation has in the plural and the source has not, or the other way round."""
        wanted: dict[str, bool] = {}
        for match in (it for it in sentence.binding_terms if not it.term.is_kept):
            if (plural := self._grammar.plural(match.term.targets[0])) != match.term.targets[0]:
                wanted[plural] = wanted.get(plural, False) or self.glossary.is_plural(match, sentence.source)
        respell = language_of(self.glossary.target_lang).respell
        is_there = {plural: respell(plural).lower() in respell(text).lower() for plural in wanted}
        # In German the plural's letters prove nothing: "dem Kunden" is a singular.
        return sum(is_there[it] != wanted[it] for it in wanted if wanted[it] or not self.has_rules)

    def penalty(self, sentence: Sentence, candidate: Candidate) -> float:
        """The cost of leaving a draft unmended. In a language without rules, only a term's wrong number costs."""
        if not self.has_rules:
            return _WORTH_IN_DRAFT * self.wrong_numbers(sentence, candidate.text) if _is_repaired(sentence) else 0.0
        worth = _WORTH_IN_REPAIR if _is_repaired(sentence) else _WORTH_IN_DRAFT
        if candidate == sentence.best:
            return worth
        is_joined = candidate.text.count(" ") < sentence.best.text.count(" ")
        return -_WORTH_OF_COMPOUND if is_joined else 0.0

    def _gender(self, term: Term, target: str) -> str:
        """The glossary's, or else the one that most of the memory's translations of the term show."""
        if (given := self.glossary.genders.get(target, "")) or self._memory is None or not self.has_rules:
            return given
        if (term.source, target) not in self._remembered:
            shown = Counter(
                listed.gender
                for _, text in self._memory.with_phrase([term.source], _EXAMPLES)
                for found in regex.finditer(rf"(?<!\w){regex.escape(target)}(?!\w)", text)
                if (listed := self._grammar.as_listed(Placement(text, found.start(), found.end(), target)))
                and listed.gender
            )
            self._remembered[term.source, target] = max(shown, key=shown.__getitem__, default="")
        return self._remembered[term.source, target]

    def _places(self, sentence: Sentence, text: str) -> _TermPlaces:
        pair = self.glossary.source_lang, self.glossary.target_lang
        return _TermPlaces(sentence.source, text, sentence.binding_terms, pair, self._model.align)


def _is_repaired(sentence: Sentence) -> bool:
    return any(repair.startswith("term-") for repair in sentence.best.repairs)
