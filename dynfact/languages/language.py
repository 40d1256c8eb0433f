"""The record of a language and its rules for terms, with the defaults for a language that has no module."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import regex

from dynfact.languages.conventions import Conventions, Form, Formality
from dynfact.languages.morphology import LETTERS, WordClass, forms_of, lemma_of

UNKNOWN_LETTER = "\ufffd"
"""Stands in a text where a model wrote its unknown token."""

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


def cased(word: str, text: str, place: int) -> str:
    """With a capital at the start of a sentence, unless it has one of its own elsewhere, as iPhone does."""
    begins = not regex.search(r"\w", text[:place]) and not text[place : place + 1].islower()
    return capitalised(word) if begins and word.split()[0].islower() else word


def _inflecting_words(text: str, start: int, end: int) -> list[regex.Match]:
    """A term's words up to a short one, which is taken for a preposition: in `roue à aubes`, only `roue`."""
    leading = _LEADING_WORDS.match(text, start, end)
    return list(LETTERS.finditer(text, *leading.span())) if leading else []


class TermGrammar:
    """For a language without rules of agreement. Each method gives translations for the model to choose from."""

    has_rules = False

    def __init__(self, language: "Language") -> None:
        self.language = language

    def plural(self, term: str) -> str:
        """The term with its words before any preposition in the plural, as far as the word list has them."""
        words = _inflecting_words(term, 0, len(term))
        return edited(term, [Edit(word.start(), word.end(), self._plural_of(word[0])) for word in words])

    def as_listed(self, placement: Placement) -> Placement | None:
        """A noun that stands in a text, with its term as a glossary would list it and any gender that the text shows.

        It stays `is_plural` only if it was taken out of the plural. None if it is no noun.
        """
        singular = self.language.singular_at(*placement[:3]) if placement.is_plural else placement.term
        return placement._replace(term=singular, is_plural=singular != placement.term)

    def swapped(self, placement: Placement) -> list[str]:
        """With the term in the place of the model's own word for it."""
        text, start, end, term, is_plural, _ = placement
        return [edited(text, [Edit(start, end, cased(self.plural(term) if is_plural else term, text, start))])]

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
        """A verb's forms are left out, though a noun may be spelt like one: French `carter`."""
        lemma = lemma_of(word, self.language.code)
        if not lemma or lemma.endswith(tuple(self.language.infinitive_endings)):
            return []
        forms = forms_of(lemma, self.language.code)
        return [in_case_of(word, form) for form in forms] if len(forms) <= _MOST_FORMS else []


@dataclass(frozen=True, kw_only=True)
class Language:
    """A language with rules of its own overrides the methods."""

    code: str
    code_page: str = "cp1252"
    """What Windows saves the language in when it is not told to use Unicode."""
    has_spaces: bool = True
    """Whether a space separates its sentences."""
    capitals_mark_names: bool = True
    bleu_tokenizer: str = "13a"
    """For BLEU during training, where it must need no extra package."""
    plural_endings: Sequence[tuple[str, str]] = ()
    """What a plural ends in, and what the singular has in its place."""
    infinitive_endings: Sequence[str] = ()
    """Those of all verbs, so that a term without one is no verb."""
    has_compounds: bool = False
    """Whether it writes a compound as one word, inside which a term may stand."""
    currency_names: Mapping[str, str] = field(default_factory=dict)
    """By currency sign, a pattern for the beginning of its name."""
    translation_stem: str = ""
    """A pattern for the words for translating, with which a chat model announces its answer."""
    articles: Sequence[str] = ()
    article_groups: Sequence[Sequence[str]] = ()
    """Groups of determiners that differ only by the noun that follows."""
    function_words: Container[str] = ()
    """Those that never translate a term."""

    numbered_things: Container[str] = ()
    """Headings of a column whose `1.2` is a number in an outline or a version."""
    stressed_words: Container[str] = ()
    """In capitals, the words that writers stress so, and that are no acronym."""

    referring_pronouns: Sequence[str] = ()
    """Those that stand for something in an earlier sentence."""
    gendered_pronouns: Sequence[str] = ()
    """Subject pronouns that differ only in gender."""
    ambiguous_pronouns: Sequence[str] = ()
    """Those whose translation the APT metric scores."""
    pronoun_translations: Sequence[str] = ()
    """What APT accepts in this language as the translation of a pronoun."""
    equivalent_pronouns: Sequence[Sequence[str]] = ()
    """Groups of those that can stand for each other."""
    other_genders: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For each pronoun that has the gender of an earlier noun, those that could stand in its place."""
    antecedents: Mapping[str, str] = field(default_factory=dict)
    """For those that must stand for a noun, a pattern for one that may have their gender."""
    head_starts: Mapping[str, float] = field(default_factory=dict)
    """The nats by which some of those are favoured, because models avoid them."""

    second_person: Sequence[str] = ()
    """The commonest words with which a source addresses someone. The plain pronoun comes first."""
    third_person: str = ""
    """A pattern for the words whose translation may look like a form of address. The empty one matches any source."""
    forms_of_address: Mapping[Formality, Form] = field(default_factory=dict)

    conventions: Conventions | None = None
    """Without them, its values and negations are not checked."""

    def segment(self, text: str) -> list[tuple[str, int, int]] | None:
        """Each word with its start and end, or None if spaces and changes of script show where words end."""
        return None

    def tag_names(self, words: Sequence[str]) -> list[int] | None:
        """The indices of the words that are names, or None if the language has no tagger."""
        return None

    @property
    def can_find_names(self) -> bool:
        return self.capitals_mark_names

    def is_function_word(self, word: str) -> bool:
        return word.lower() in (self.function_words or self.articles)

    def singulars(self, word: str) -> list[str]:
        """What a word in lower case could be the plural of."""
        return [
            word.removesuffix(plural) + singular
            for plural, singular in self.plural_endings
            if word.endswith(plural) and len(word) > len(plural) + 1
        ]

    def singular_at(self, text: str, start: int, end: int) -> str:
        """A noun of a text, with its last word in the singular if the word list shows that to be a plural."""
        first, space, last = text[start:end].rpartition(" ")
        singulars = self.singulars(last.lower())
        lemma = lemma_of(last.lower(), self.code) if singulars else None
        return first + space + in_case_of(last, lemma) if lemma and lemma in singulars else text[start:end]

    def listed_form(self, word: str) -> str:
        """The form in which a dictionary lists a word."""
        return (self.has_spaces and lemma_of(word, self.code)) or word

    def base_forms(self, word: str) -> list[str]:
        """All that a word could be a form of."""
        return [*self.singulars(word.casefold()), self.listed_form(word)]

    def find_forms(self, word: str, text: str, words: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
        """Which of a text's words have the lemma of a word."""
        lemma = lemma_of(word, self.code)
        return [(start, end) for start, end in words if lemma and lemma_of(text[start:end], self.code) == lemma]

    def is_form_of(self, word: str, written: str) -> bool:
        lemma = lemma_of(word, self.code)
        return lemma is not None and lemma_of(written, self.code) == lemma

    def word_classes(self, text: str) -> list[tuple[int, int, WordClass]]:
        """Each word's start, end and class. There are none if the language has no tagger."""
        return []

    def stands_alone(self, text: str, start: int, end: int) -> bool:
        """Whether some words are surely a noun that depends on no other, and so begins no compound in a translation."""
        return False

    def may_be_noun(self, text: str, start: int, end: int) -> bool:
        return True

    def is_plural_subject(self, text: str, end: int) -> bool:
        """Whether the words up to `end` are surely a plural, by the verb that follows. A name takes the singular."""
        return False

    def class_of_term(self, term: str) -> WordClass:
        """`noun` for all that is surely no verb, and `other` if the spelling does not tell."""
        may_be_verb = any(word.endswith(tuple(self.infinitive_endings)) for word in term.split())
        return "noun" if self.infinitive_endings and not may_be_verb else "other"

    def compound_parts(self, text: str, start: int, end: int) -> list[tuple[int, int]]:
        """The spans of the words that one word of a text is made of."""
        return [(start, end)]

    def term_grammar(self, score: Scorer) -> TermGrammar:
        return TermGrammar(self)

    def stem_pattern(self, stem: str) -> str:
        """A pattern for a stem in lower case, as it stands in any form of its word."""
        return regex.escape(stem)

    def ends_in_verb(self, words: Sequence[str]) -> bool:
        """Whether a phrase ends in a verb, which may stand apart from the rest of it in a sentence."""
        return False

    def as_phrases(self, label: str, is_event: bool) -> list[str]:
        """A label in the fuller wording that a model knows from prose. An event is what a subtitle has in brackets."""
        return []

    def action_of_order(self, text: str) -> str | None:
        """What a button says for an order that is only a verb, or None if the text is no such order."""
        return None

    def respell(self, text: str) -> str:
        """A model's translation in today's letters."""
        return text

    def can_spell_unknown(self, vocabulary: Container[str]) -> bool:
        """Whether a model with this vocabulary means a letter by its unknown token that `spell_unknown` restores."""
        return False

    def spell_unknown(self, text: str) -> str:
        """Replace each `UNKNOWN_LETTER` that the rest of its word gives away."""
        return text
