"""All checks of anybody's translation, each of which says in words what is wrong."""

import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from dynfact.checks.amounts import lost_amounts
from dynfact.checks.comparison import Comparison
from dynfact.checks.markup import wrong_placeholders, wrong_tags
from dynfact.checks.negation import count_negations
from dynfact.checks.untranslated import is_label, is_untranslated
from dynfact.formats.catalogues.access_keys import take_keys
from dynfact.formats.catalogues.icu_syntax import is_icu
from dynfact.formats.catalogues.placeholders import GUESSED, with_codes
from dynfact.formats.document import Check
from dynfact.languages import language_of
from dynfact.languages.codes import LanguagePair
from dynfact.terms.glossary import Glossary
from dynfact.terms.occurrences import forbidden_in, missing
from dynfact.text.markup import Parts, plain_text, spell
from dynfact.text.sentences import sentence_starts
from dynfact.text.spans import wording_of
from dynfact.text.values.value import Value
from dynfact.text.words import words_of

_SHORTEST_MEASURED = 40  # characters; the length of a label's translation says nothing
_LENGTH_FACTOR = 2.2
_FEWEST_FOR_A_RATIO = 20
_REACH_OF_A_WORD = 500  # segments; farther apart, a lone word such as "Exit" often has another sense
_CLOSE_FACTOR = 1.25
_LENGTH_SLACK = 20  # characters, so that a word more or less is no departure in a short sentence
_LEAST_CLOSE = 0.75  # of the segments of a text that is translated, and not retold


class Finding(NamedTuple):
    flag: str
    cause: str


@dataclass(frozen=True)
class Translated:
    """A segment of a delivery."""

    line: int
    source: Parts
    translation: Parts
    check: Check | None = None
    """The limits that its file sets."""
    context: str = ""
    """The same source may be translated differently in another one."""
    is_plural_form: bool = False


def findings_in(segments: Sequence[Translated], pair: LanguagePair, glossary: Glossary) -> list[list[Finding]]:
    """For each segment of one file."""
    ratio, rivals = _usual_ratio(segments, pair), _rivals(segments)
    are_close = [_is_close(segment, pair, ratio or 1) for segment in segments]
    # Who retells a text says "not far" for "close", so only what they rendered closely shows a wrong negation.
    is_retold = len(segments) >= _FEWEST_FOR_A_RATIO and sum(are_close) < _LEAST_CLOSE * len(segments)
    results = []
    for number, segment in enumerate(segments):
        if not plain_text(segment.translation).strip():
            results.append([Finding("missing", "there is no translation")] * bool(plain_text(segment.source).strip()))
            continue
        found = [*_in_wording(segment, pair, glossary), *_in_markup(segment), *_in_length(segment, ratio)]
        found = [it for it in found if it.flag != "negation" or are_close[number] or not is_retold]
        if rival := rivals.get(number):
            cause = f"line {rival.line} translates the same source as {_quoted(plain_text(rival.translation))}"
            found.append(Finding("inconsistent", cause))
        results.append(found)
    return results


def _quoted(text: str) -> str:
    text = " ".join(text.split())
    return repr(text if len(text) <= 60 else text[:57] + "...")


def _wording(parts: Parts) -> str:
    coded = [it for part in take_keys(parts) for it in (with_codes(part, GUESSED) if isinstance(part, str) else [part])]
    return wording_of(coded)


def _in_wording(segment: Translated, pair: LanguagePair, glossary: Glossary) -> Iterator[Finding]:
    source, text = _wording(segment.source), plain_text(take_keys(segment.translation))
    terms = glossary.find(source) if glossary.terms else []
    for match in missing(terms, text, pair[1]):
        yield Finding("term", f"{_quoted(match.term.source)} should be {_quoted(match.term.targets[0])}")
    for word in forbidden_in(glossary, source, text) if glossary.forbidden else ():
        yield Finding("forbidden", f"the glossary forbids {_quoted(word)}")
    if is_icu(spell(segment.source)):  # each language has its own number of branches
        return
    ours, theirs = (it.replace("\ufffc", "_") for it in (source, _wording(segment.translation)))
    comparison = Comparison(ours, theirs, terms, pair)
    mismatches = comparison.mismatches
    if segment.is_plural_form:  # which may spell out its count
        mismatches = [it for it in mismatches if it.wanted and it.found]
    for flag, wanted, found, cause in mismatches:
        spelt = _spelt(wanted, ours), _spelt(found, theirs)
        yield Finding(flag, f"{spelt[0]} {cause}" if cause else _difference(*spelt))
    for amount in () if mismatches else lost_amounts(ours, theirs):
        yield Finding("amount", _difference(_quoted(amount), None))
    if "negation" in comparison.faults:
        is_lost = count_negations(ours, pair[0]) > count_negations(theirs, pair[1])
        yield Finding("negation", _difference(*(("a negation", None) if is_lost else (None, "a negation"))))
    if is_untranslated(ours, theirs, pair) and not (terms and is_label(ours)):  # a glossary may keep a name
        yield Finding("untranslated", "the translation is a copy of the source")


def _spelt(value: Value | None, text: str) -> str | None:
    if value is None:
        return None
    edges = [*value.span, *(value.unit_span or ())]
    return _quoted(text[min(edges) : max(edges)])


def _difference(wanted: str | None, found: str | None) -> str:
    if wanted and wanted == found:
        return f"{wanted} is copied, and means something else in the translation's language"
    if wanted and found:
        return f"the source has {wanted}, and the translation {found}"
    return f"the translation lacks {wanted}" if wanted else f"the translation adds {found}"


def _in_markup(segment: Translated) -> Iterator[Finding]:
    texts = segment.source, segment.translation
    for flag, (lost, added) in [
        ("placeholder", wrong_placeholders(*texts, segment.is_plural_form)),
        ("tag", wrong_tags(*texts)),
    ]:
        if lost or added:
            yield Finding(flag, _difference(" ".join(lost), " ".join(added)))


def _usual_ratio(segments: Sequence[Translated], pair: LanguagePair) -> float | None:
    """Of a translation's length to its source's. None if too little is known."""
    lengths = ((len(plain_text(it.source)), len(plain_text(it.translation))) for it in segments)
    ratios = [theirs / ours for ours, theirs in lengths if ours >= _SHORTEST_MEASURED and theirs]
    if len(ratios) >= _FEWEST_FOR_A_RATIO:
        return statistics.median(ratios)
    return 1.1 if all(language_of(language).has_spaces for language in pair) else None


def _is_close(segment: Translated, pair: LanguagePair, ratio: float) -> bool:
    """Whether the translation follows its source sentence by sentence, as far as their lengths show."""
    texts = plain_text(segment.source), plain_text(segment.translation)
    ours, theirs = (
        [end - start + _LENGTH_SLACK for start, end in pairwise([0, *sentence_starts(text, language), len(text)])]
        for text, language in zip(texts, pair, strict=True)
    )
    return len(ours) == len(theirs) and all(
        1 / _CLOSE_FACTOR < own * ratio / other < _CLOSE_FACTOR for own, other in zip(ours, theirs, strict=True)
    )


def _in_length(segment: Translated, ratio: float | None) -> Iterator[Finding]:
    ours, theirs = len(plain_text(segment.source)), len(plain_text(segment.translation))
    for flag in segment.check(segment.translation) if segment.check else ():
        yield Finding(flag, f"with {theirs} characters, the translation exceeds the size that its unit allows")
    if ratio and not is_icu(spell(segment.source)):
        shorter, longer = sorted([ours * ratio, theirs])
        if longer > _LENGTH_FACTOR * shorter and longer - shorter >= _SHORTEST_MEASURED * ratio:
            yield Finding("length", f"the source has {ours} characters, and the translation {theirs}")


def _rivals(segments: Sequence[Translated]) -> dict[int, Translated]:
    """For each segment that departs from the commonest translation of its source, the first that has that one."""
    by_source = defaultdict(list)
    for number, segment in enumerate(segments):
        source, words = (
            re.sub(r"\s+", " ", spell(segment.source)).strip(),
            words_of(plain_text(take_keys(segment.translation))),
        )
        if words and not segment.is_plural_form:
            by_source[segment.context, source].append((number, tuple(words)))
    rivals: dict[int, Translated] = {}
    for (_, source), own in by_source.items():
        ((usual, _),) = Counter(words for _, words in own).most_common(1)
        first = next(number for number, words in own if words == usual)
        reach = _REACH_OF_A_WORD if len(words_of(source)) == 1 else len(segments)
        rivals |= {number: segments[first] for number, words in own if words != usual and abs(number - first) <= reach}
    return rivals
