"""Running the checks on one sentence and its translation."""

from collections.abc import Sequence
from functools import cached_property

import regex

from dynfact.checks.additions import is_overlong_label
from dynfact.checks.negation import changes_negation
from dynfact.checks.untranslated import has_leftovers, is_copy
from dynfact.checks.values import Mismatch, corrections, edited, in_target_form, wrong_values
from dynfact.languages.codes import LanguagePair
from dynfact.terms.glossary import TermMatch

_BLANK = "_"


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
        return wrong_values(self._source, self._translation, self._pair)

    @cached_property
    def faults(self) -> tuple[str, ...]:
        texts = self._source, self._translation
        if is_overlong_label(*texts):
            return ("invented",)
        faults = [mismatch.flag for mismatch in self.mismatches]
        if not is_copy(*texts):  # which is for the back end to flag
            faults += ["negation"] * changes_negation(*texts, self._pair)
            faults += ["untranslated"] * has_leftovers(*texts, self._pair)
        return tuple(dict.fromkeys(faults))

    def corrected(self, translation: str) -> str:
        """The translation, given as it was before blanking, with the source's values in the place of wrong ones."""
        return edited(translation, corrections(self._source, self.mismatches, self._pair))

    def reworded(self, source: str) -> str:
        """The source, given as it was before blanking, with the values that came out wrong in the target's form."""
        return edited(source, in_target_form(self._source, self.mismatches, self._pair))
