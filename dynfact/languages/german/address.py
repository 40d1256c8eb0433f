"""How German addresses a reader, and the rules that rewrite "Sie" as "du"."""

from typing import NamedTuple

import regex

from dynfact.languages.conventions import Form, Formality
from dynfact.languages.morphology import LETTERS, word_list

_CLAUSE_END = regex.compile(r'[.!?;:"„“”]')
_SECOND_PERSON_ENDING = regex.compile(r"(?:st|[ßxz]t)$")
_NO_SECOND_PERSON = frozenset("ist erst fast jetzt selbst sonst meist zuerst zuletzt zunächst längst einst".split())


def _agrees_with_du(text: str) -> bool:
    """Whether each "du" has a verb of its own person. Models invent some, such as "sehst"."""
    for clause in () if _WITHOUT_VERB.fullmatch(text) else _CLAUSE_END.split(text):
        words = LETTERS.findall(clause)
        # Nouns have a capital, and so has a verb at the start of a question.
        words = [word.lower() if place == 0 else word for place, word in enumerate(words)]
        verbs = [word for word in words if word.islower() and _SECOND_PERSON_ENDING.search(word)]
        verbs = [verb for verb in verbs if verb not in _NO_SECOND_PERSON and _is_second_person(verb)]
        if len(verbs) < sum(word.lower() == "du" for word in words):
            return False
    return True


def _from_sie(text: str, source_pronouns: int, may_be_third_person: bool) -> str | None:
    return _to_du(text, len(regex.findall(r"\b(?:Sie|Ihnen)\b", text)) - source_pronouns, may_be_third_person)


def action_of_order(text: str) -> str | None:
    """The order "Geben Sie ein" becomes "Eingeben"."""
    order = regex.fullmatch(r"(\p{Lu}\p{Ll}+n) Sie(?: sich)?(?: (\p{Ll}+))?", text)
    infinitive = (order[2] or "") + order[1].lower() if order else ""
    return infinitive.capitalize() if infinitive and word_list("de").get(infinitive) == infinitive else None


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


# Rewriting a German sentence from "Sie" to "du", and nothing else. Where the rules are unsure, they give up.

_CLAUSE_BREAK = regex.compile(r'([,;:.!?"„“”()]+\s*| [-–—]+ | (?:und|oder|aber) )')
_SENTENCE_END = regex.compile(r'[.!?:"„“]')
_WITHOUT_VERB = regex.compile(
    r"(?:(?:Nur|Auch|Nicht|Und) |\w+ (?:und|oder) )?(?:Sie|[Dd]u)(?: (?:und|oder) \w+| \(\w+\))?[.:!?]?"
)
_POSSESSIVE = regex.compile(r"Ihr(e[mnrs]?)?")
_PREPOSITIONS = frozenset("für gegen ohne um durch an auf in über unter hinter neben vor".split())
_OTHER_SUBJECTS = frozenset("ich wir er man".split())
_OPENS_SUBORDINATE_CLAUSE = regex.compile(
    r"(?i)\b(?:dass|daß|wenn|weil|ob|als|da|damit|falls|bevor|nachdem|während|sobald|solange|sofern|obwohl|indem|bis"
    r"|sodass|was|wie|wo\w*|wann|warum|wen|wem|welche[mnrs]?|der|die|das|den|dem|denen|deren|dessen|je)\b"
)
_BEFORE_IMPERATIVE = frozenset("bitte dann also nun jetzt anschließend".split())
_SEVERAL_READERS = regex.compile(
    r"(?i)\bIhnen (?:allen|beiden)|\bunter Ihnen"
    r"|\b(?:viele|einige|manche|meiste|\w*jenige|jede|keine|wer|alle)[nr]? von Ihnen"
)
_JOINING_WORDS = frozenset("und oder aber denn".split())
_HELPERS = frozenset("sind haben werden können müssen dürfen wollen sollen möchten würden sollten könnten".split())
_TAKES_DIR = regex.compile(
    r"(?i)\bstell\w*\b.*\bvor$|\b(?:s[ei]e?h|schau|hör)\w*\b.*\ban$|\b(?:vor(?:zu)?stell|an(?:zu)?(?:s[ei]e?h|schau|hör)"
    r"|merk|überleg|leist|wünsch|denk|n[ei][hm]m|hol|kauf|sicher|sorgen|gedanken)"
)


class _Verb(NamedTuple):
    """The verb whose subject is the reader."""

    is_last: bool
    is_helper: bool


class _Unsure(Exception):
    pass


def _to_du(text: str, unspoken_subjects: int, may_be_third_person: bool) -> str | None:
    """`unspoken_subjects` is how many more pronouns the text has than its source. Each belongs to an imperative."""
    if _WITHOUT_VERB.fullmatch(text) and not may_be_third_person:
        return regex.sub(r"\bSie\b", lambda found: "du" if found.start() else "Du", text)
    try:
        return _Rewriter(unspoken_subjects, may_be_third_person).rewrite(text)
    except _Unsure:
        return None


class _Rewriter:
    def __init__(self, imperatives_left: int, may_be_third_person: bool) -> None:
        self._imperatives_left, self._may_be_third_person = imperatives_left, may_be_third_person
        self._last_verb: _Verb | None = None
        """That of the clause before."""
        self._had_reader = False

    def rewrite(self, text: str) -> str:
        pieces = _CLAUSE_BREAK.split(text)
        for place in range(0, len(pieces), 2):
            before, rest = pieces[place - 1] if place else ".", "".join(pieces[place + 1 :])
            words = pieces[place].split(" ")
            is_question = bool(regex.match(r"[^.!]*\?", rest))
            self._rewrite_clause(words, before, is_question)
            pieces[place] = " ".join(words)
        return "".join(pieces)

    def _rewrite_clause(self, words: list[str], before: str, is_question: bool) -> None:
        opens = bool(_SENTENCE_END.search(before))
        if opens and self._may_be_third_person and (words[0] in ("Sie", "Ihnen") or _POSSESSIVE.fullmatch(words[0])):
            raise _Unsure
        had_capital = opens and words[0][:1].isupper()
        for place, word in enumerate(words):
            if word == "Ihnen":
                words[place] = "euch" if _SEVERAL_READERS.search(" ".join(words)) else "dir"
            elif possessive := _POSSESSIVE.fullmatch(word):
                words[place] = "dein" + (possessive[1] or "")
            elif word == "Sie" and self._is_object(words, place):
                words[place] = "dich"
        if words.count("Sie") > 1 or "Sie alle" in " ".join(words):
            raise _Unsure
        if has_subject := "Sie" in words:
            self._last_verb, self._had_reader = self._change_subject(words, opens, is_question), True
        else:
            self._last_verb = self._change_shared_verb(words, before)
        is_infinitive = self._had_reader and any(
            word == "zu" or regex.match(r"\p{Ll}+zu\p{Ll}+n$", word) for word in words
        )
        if "sich" in words and (has_subject or self._last_verb or is_infinitive):
            words[words.index("sich")] = "dir" if _TAKES_DIR.search(" ".join(words)) else "dich"
        if had_capital:
            words[0] = words[0][:1].upper() + words[0][1:]

    def _is_object(self, words: list[str], place: int) -> bool:
        after_preposition = place > 0 and words[place - 1].lower() in _PREPOSITIONS
        return after_preposition or bool(_OTHER_SUBJECTS & {word.lower() for word in words})

    def _change_subject(self, words: list[str], opens: bool, is_question: bool) -> _Verb | None:
        """None if it was an imperative, whose neighbours have a "Sie" of their own."""
        place = words.index("Sie")
        lowered = [word.lower() for word in words]
        before = lowered[0] if place == 1 else words[place - 1] if place else ""
        if _second_person(before) or before == "seien":
            may_be_imperative = not is_question and set(lowered[: place - 1]) <= _BEFORE_IMPERATIVE
            if (
                may_be_imperative
                and ((opens and place == 1) or self._imperatives_left > 0)
                and (form := _imperative(before))
            ):
                words[place - 1 : place + 1] = [form]
                self._imperatives_left -= 1
                return None
            at, is_last = place - 1, False
        elif _is_inflected_verb(before):  # of another subject, whose object the reader is
            raise _Unsure
        elif place <= 4 and _OPENS_SUBORDINATE_CLAUSE.search(" ".join(words[max(0, place - 3) : place])):
            at, is_last = len(words) - 1, True
        elif set(lowered[:place]) <= _JOINING_WORDS and place + 1 < len(words):
            at, is_last = place + 1, False
        else:
            raise _Unsure
        verb = _Verb(is_last, lowered[at] in _HELPERS)
        if not (form := _second_person(lowered[0] if at == 0 else words[at])) or words[at - 1] == "zu":
            raise _Unsure
        words[at], words[place] = form, "du"
        return verb

    def _change_shared_verb(self, words: list[str], before: str) -> _Verb | None:
        """Change the verb of a clause that goes on after "und" with the subject of the one before."""
        earlier = self._last_verb
        if not earlier or before.strip() not in _JOINING_WORDS or _OTHER_SUBJECTS & set(words):
            return None
        at = -1 if earlier.is_last else 0
        form, is_helper = _second_person(words[at]), words[at] in _HELPERS
        if not form or words[-2:-1] == ["zu"]:
            return None
        if earlier.is_last and is_helper and not earlier.is_helper:  # then the verb before was an infinitive
            raise _Unsure
        if earlier.is_last or is_helper or not (earlier.is_helper and len(words) == 1):
            words[at] = form
        return _Verb(earlier.is_last, is_helper or earlier.is_helper)


# From a German verb as it goes with "Sie" to its forms for "du". A dictionary says which verbs change their vowel.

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


def _is_inflected_verb(word: str) -> bool:
    return word.islower() and (_lemma(word) or word) != word and bool(_second_person(_lemma(word) or ""))


def _is_second_person(word: str) -> bool:
    """Whether a word with the ending for "du" is such a verb. An old subjunctive, such as `werdest`, is not."""
    lemma = _lemma(word)
    return lemma is not None and (word != _stem(lemma) + "est" or word == _second_person(lemma))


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


def _second_person(verb: str) -> str | None:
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


def _imperative(verb: str) -> str | None:
    """`sieh` for `sehen`, and `klicke` for `klicken`. None for a form that has no imperative."""
    if verb in ("seien", "tun"):
        return _stem(verb)
    if verb in _IRREGULAR or _lemma(verb) != verb or not _second_person(verb):
        return None
    stem = _changed_stem(verb)
    if stem and not regex.search(r"[äö]u?[^aeiou]*$", stem):
        return stem
    return "lass" if verb == "lassen" else regex.sub(r"el$", "l", _stem(verb)) + "e"
