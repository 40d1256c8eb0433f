"""From a German verb as it goes with "Sie" to its forms for "du". A dictionary says which verbs change their vowel."""

import regex

from dynfact.languages.lemmas import word_list

_IRREGULAR = {
    "sind": "bist",
    "haben": "hast",
    "werden": "wirst",
    "können": "kannst",
    "müssen": "musst",
    "dürfen": "darfst",
    "wollen": "willst",
    "sollen": "sollst",
    "mögen": "magst",
    "wissen": "weißt",
    "waren": "warst",
    "wurden": "wurdest",
    "würden": "würdest",
    "wären": "wärst",
}
_VOWEL_CHANGES = [("ehm", "imm"), ("et", "itt"), ("e", "i"), ("e", "ie"), ("au", "äu"), ("a", "ä"), ("o", "ö")]
_KEEP_THEIR_VOWEL = ("fragen", "kommen", "backen", "schrecken", "hängen", "kaufen", "fassen", "stecken", "legen")


def _lemma(word: str) -> str | None:
    return word_list("de").get(word)


def is_inflected_verb(word: str) -> bool:
    return word.islower() and (_lemma(word) or word) != word and bool(second_person(_lemma(word) or ""))


def is_second_person(word: str) -> bool:
    """Of a word that ends like one. The subjunctive of old books, such as `werdest`, does not count."""
    lemma = _lemma(word)
    return lemma is not None and (word != _stem(lemma) + "est" or word == second_person(lemma))


def _with_ending(stem: str) -> str:
    return stem + ("t" if stem.endswith(("s", "ß", "x", "z")) else "st")


def _stem(verb: str) -> str:
    return verb.removesuffix("en") if verb.endswith("en") else verb.removesuffix("n")


def _changed_stem(verb: str) -> str | None:
    """`gib` for `geben`. None for a verb that keeps its vowel."""
    if verb.endswith(_KEEP_THEIR_VOWEL):
        return None
    for old, new in _VOWEL_CHANGES:
        stem = regex.sub(rf"{old}(?=[^aeiouäöü]*$)", new, _stem(verb))
        if stem != _stem(verb) and _lemma(_with_ending(stem)) == verb:
            return stem
    return None


def second_person(verb: str) -> str | None:
    """`siehst` for `sehen`, in any tense. None if the word is not such a verb."""
    if verb in _IRREGULAR:
        return _IRREGULAR[verb]
    if not (
        verb.islower() and verb.endswith("n") and (lemma := _lemma(verb)) and lemma.endswith(("en", "ln", "rn", "tun"))
    ):
        return None
    if stem := _changed_stem(verb):
        return _with_ending(stem)
    if regex.search(r"(?:[dt]|[^aeiouäöülrhmn][mn]|chn)$", _stem(verb)):
        form = _stem(verb) + "est"
    else:
        form = _with_ending(_stem(verb))
    # The list lacks some forms. A word that is its own lemma, such as "gegen", may be no verb at all.
    return form if _lemma(form) or _lemma(form.removesuffix("st") + "t") == verb else None


def imperative(verb: str) -> str | None:
    """`sieh` for `sehen`, and `klicke` for `klicken`. None for a form that gives no order."""
    if verb in ("seien", "tun"):
        return _stem(verb)
    if verb in _IRREGULAR or _lemma(verb) != verb or not second_person(verb):
        return None
    stem = _changed_stem(verb)
    if stem and not regex.search(r"[äö]u?[^aeiou]*$", stem):
        return stem
    return "lass" if verb == "lassen" else regex.sub(r"el$", "l", _stem(verb)) + "e"
