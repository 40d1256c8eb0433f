"""Making a term fit its sentence. Rules say what is possible, and a model chooses among that."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import regex

from dynfact.languages.lemmas import forms_of, lemma_of

if TYPE_CHECKING:
    from dynfact.languages.language import Language

Scorer = Callable[[Sequence[tuple[str, str]]], list[float]]
"""For each source and translation, minus the log-probability that a model gives it."""

_LEADING_WORDS = regex.compile(r"\p{L}{3,}(?: \p{L}{4,})*(?![\w-])")
_MOST_FORMS = 16  # a noun or an adjective has fewer


class Placement(NamedTuple):
    """A term, and its place in a translation. That may be a part of a word."""

    text: str
    start: int
    end: int
    term: str
    is_plural: bool = False
    """True if the source has the term in the plural."""
    gender: str = ""
    """`m`, `f` or `n`, if the glossary gives it."""


class Edit(NamedTuple):
    start: int
    end: int
    text: str


def edited(text: str, edits: Iterable[Edit]) -> str:
    for start, end, new in sorted(edits, reverse=True):
        text = text[:start] + new + text[end:]
    return text


def capitalised(word: str) -> str:
    """Unlike `str.capitalize`, it keeps later capitals."""
    return word[:1].upper() + word[1:]


def in_case_of(model: str, word: str) -> str:
    return capitalised(word) if model[:1].isupper() else word


def _inflecting_words(text: str, start: int, end: int) -> list[regex.Match]:
    """A term's words up to a short one, which is taken for a preposition: in `roue à aubes`, only `roue`."""
    leading = _LEADING_WORDS.match(text, start, end)
    return list(regex.compile(r"\p{L}+").finditer(text, *leading.span())) if leading else []


class TermGrammar:
    """For a language without rules of agreement. Each method gives translations for the model to choose from."""

    has_rules = False

    def __init__(self, language: "Language") -> None:
        self.language = language

    def plural(self, term: str) -> str:
        """Of its words before any preposition, as far as the word list shows it."""
        words = _inflecting_words(term, 0, len(term))
        return edited(term, [Edit(word.start(), word.end(), self._plural_of(word[0])) for word in words])

    def swapped(self, placement: Placement) -> list[str]:
        """With the term in the place of the model's own word for it."""
        return []

    def inflected(self, placement: Placement) -> list[str]:
        """With the term, which stands there already, in other forms. There are none if it is right as it is."""
        text, variants = placement.text, []
        for word in _inflecting_words(text, placement.start, placement.end):
            forms = dict.fromkeys([*self._listed_forms(word[0]), self._plural_of(word[0])])
            variants += [edited(text, [Edit(word.start(), word.end(), form)]) for form in forms]
        for group in self.language.article_groups:
            spaced = [article if article.endswith("'") else f"{article} " for article in group]
            before = regex.search(r"(?i)(?<!\w)\L<any>$", text[: placement.start].replace("’", "'"), any=spaced)
            for article in spaced if before else []:
                variants.append(edited(text, [Edit(before.start(), before.end(), in_case_of(before[0], article))]))
        return [variant for variant in variants if variant != text]

    def joined(self, text: str, gap: int) -> list[str]:
        """With the words on both sides of a space as one, given that their sources are a compound."""
        return []

    def _plural_of(self, word: str) -> str:
        endings, code = self.language.plural_endings, self.language.code
        regular = (word.removesuffix(old) + new for new, old in endings if word.endswith(old))
        listed = (form for form in self._listed_forms(word) if form.endswith(tuple(new for new, _ in endings)))
        if endings and (plural := next((form for form in regular if lemma_of(form, code)), None)):
            return plural
        return min(listed, key=len, default=word) if endings else word

    def _listed_forms(self, word: str) -> list[str]:
        """None of a verb, though a noun may be spelt like one: French `carter`."""
        lemma = lemma_of(word, self.language.code)
        if not lemma or lemma.endswith(tuple(self.language.infinitive_endings)):
            return []
        forms = forms_of(lemma, self.language.code)
        return [in_case_of(word, form) for form in forms] if len(forms) <= _MOST_FORMS else []
