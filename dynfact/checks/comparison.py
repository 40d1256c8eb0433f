"""Running the checks on one sentence and its translation."""

from collections.abc import Sequence
from functools import cached_property

import regex

from dynfact.checks.additions import is_overlong_label
from dynfact.checks.negation import changes_negation
from dynfact.checks.untranslated import has_leftovers, is_copy, misses_owner
from dynfact.checks.values import Mismatch, copied_marks, corrections, edited, in_target_form, wrong_values
from dynfact.languages import can_compare
from dynfact.languages.codes import LanguagePair, primary_language
from dynfact.terms.glossary import TermMatch
from dynfact.text.values.value import has_locale

_BLANK = "_"


def compares_values(pair: LanguagePair) -> bool:
    """Whether at least the digits, percentages, months and weekdays of both languages can be read."""
    return primary_language(pair[0]) != primary_language(pair[1]) and all(map(has_locale, pair))


def skipped_checks(pair: LanguagePair) -> tuple[str, ...]:
    """What is not checked between these languages, as a user is told of it. `Comparison` leaves it out by itself."""
    if can_compare(pair):
        return ()
    values = ("numbers in words", "swapped values") if compares_values(pair) else ("numbers", "dates")
    return (*values, "times", "units", "negations", "untranslated words")


class Comparison:
    """Both texts have their stand-ins blanked out. The glossary's terms are the user's words, and are not looked at."""

    def __init__(self, source: str, translation: str, terms: Sequence[TermMatch], pair: LanguagePair) -> None:
        for match in (match for match in terms if match.term.binding):
            source = source[: match.start] + _BLANK * (match.end - match.start) + source[match.end :]
            for target in match.term.targets:
                translation = regex.sub(f"(?i){regex.escape(target)}", lambda it: _BLANK * len(it[0]), translation)
        self._source, self._translation, self._pair = source, translation, pair

    @cached_property
    def mismatches(self) -> list[Mismatch]:
        return wrong_values(self._source, self._translation, self._pair) if compares_values(self._pair) else []

    @property
    def misses_owner(self) -> bool:
        return can_compare(self._pair) and misses_owner(self._source, self._translation, self._pair)

    @cached_property
    def faults(self) -> tuple[str, ...]:
        texts = self._source, self._translation
        knows_words = can_compare(self._pair)
        if knows_words and is_overlong_label(*texts):
            return ("invented",)
        faults = [mismatch.flag for mismatch in self.mismatches]
        if knows_words and not is_copy(*texts):  # which is for the back end to flag
            faults += ["negation"] * changes_negation(*texts, self._pair)
            faults += ["untranslated"] * (has_leftovers(*texts, self._pair) or self.misses_owner)
        return tuple(dict.fromkeys(faults))

    def corrected(self, translation: str) -> str:
        """The translation, given as it was before blanking, with the source's values in the place of wrong ones."""
        if can_compare(self._pair):
            return edited(translation, corrections(self._source, self.mismatches, self._pair))
        # Without a language's grammar, nothing else can be rewritten safely.
        return edited(translation, copied_marks(self._source, self._translation, self.mismatches, self._pair))

    def reworded(self, source: str) -> str:
        """The source, given as it was before blanking, with the values that came out wrong in the target's form."""
        return edited(source, in_target_form(self._source, self.mismatches, self._pair))
