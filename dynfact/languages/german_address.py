"""How German addresses a reader."""

import regex

from dynfact.languages.address_forms import Form, Formality
from dynfact.languages.german_du import to_du
from dynfact.languages.german_du_verbs import is_second_person

_CLAUSE_END = regex.compile(r'[.!?;:"„“”]')
_WORD = regex.compile(r"\p{L}+")
_SECOND_PERSON_ENDING = regex.compile(r"(?:st|[ßxz]t)$")
_NO_SECOND_PERSON = frozenset("ist erst fast jetzt selbst sonst meist zuerst zuletzt zunächst längst einst".split())


def _agrees_with_du(text: str) -> bool:
    """Whether each "du" has a verb of its own person. Models invent some, such as "sehst"."""
    for clause in _CLAUSE_END.split(text):
        words = _WORD.findall(clause)
        # Nouns have a capital, and so has a verb at the start of a question.
        words = [word.lower() if place == 0 else word for place, word in enumerate(words)]
        verbs = [word for word in words if word.islower() and _SECOND_PERSON_ENDING.search(word)]
        verbs = [verb for verb in verbs if verb not in _NO_SECOND_PERSON and is_second_person(verb)]
        if len(verbs) < sum(word.lower() == "du" for word in words):
            return False
    return True


def _from_sie(text: str, source_pronouns: int, may_be_third_person: bool) -> str | None:
    return to_du(text, len(regex.findall(r"\b(?:Sie|Ihnen)\b", text)) - source_pronouns, may_be_third_person)


FORMS: dict[Formality, Form] = {
    "formal": Form(
        marks=r"(?<=[\p{L}\d,;)] )(?:Sie|Ihnen|Ihr(?:e[mnrs]?)?)\b",
        # Before a verb in the singular, "Sie" is never the reader.
        doubtful_marks=r"\b(?:Sie(?! (?!sind\b)\p{Ll}+[^n\W]\b)|Ihnen|Ihr(?:e[mnrs]?)?)\b",
        words="Sie Ihnen Ihr Ihre Ihrem Ihren Ihrer Ihres".split(),
        primers=[
            {"de": "Sehen Sie, Sie können es.", "en": "Look, you can do it.", "fr": "Voyez, vous le pouvez."},
            {"de": "Wissen Sie was?", "en": "You know what?", "fr": "Vous savez quoi ?"},
        ],
        agrees=lambda text: not regex.search(r"\b(?!ist\b|erst\b)\p{Ll}+st Sie\b|\bSie (?:bist|hast|kannst)\b", text),
    ),
    "informal": Form(
        # "Du" in the middle of a sentence and before a capital is part of a name, as is "du" in "Cirque du Soleil".
        marks=r"(?!(?<=\p{Lu}\p{Ll}+(?<!st|ßt|Wenn|Als|Was|Wie|Da|Ob|Weil|Bevor|Sobald|Falls) )[Dd]u \p{Lu})"
        r"\b(?:[Dd](?:u|ich|ir|ein(?:e[mnrs]?)?)|[Ee]u(?:ch|er|re[mnrs]?))\b",
        doubtful_marks=r"\bihr\b|\bIhr (?=\p{Ll}+[dt]\b)",
        words="du Du dich Dich dir Dir dein Dein deine Deine deinem deinen deiner deines euch Euch".split(),
        primers=[
            {"de": "Schau, du kannst es.", "en": "Look, you can do it.", "fr": "Regarde, tu le peux."},
            {"de": "Weißt du was?", "en": "You know what?", "fr": "Tu sais quoi ?"},
        ],
        agrees=_agrees_with_du,
        rewrite=_from_sie,
    ),
}
