"""Rewriting a German sentence from "Sie" to "du", and nothing else. Where the rules are unsure, they give up."""

from typing import NamedTuple

import regex

from dynfact.languages.german_du_verbs import imperative, is_inflected_verb, second_person

_CLAUSE_BREAK = regex.compile(r'([,;:.!?"„“”()]+\s*| [-–—]+ | (?:und|oder|aber) )')
_SENTENCE_END = regex.compile(r'[.!?:"„“]')
_POSSESSIVE = regex.compile(r"Ihr(e[mnrs]?)?")
_PREPOSITIONS = frozenset("für gegen ohne um durch an auf in über unter hinter neben vor".split())
_OTHER_SUBJECTS = frozenset("ich wir er man".split())
_OPENS_SUBORDINATE_CLAUSE = regex.compile(
    r"(?i)\b(?:dass|daß|wenn|weil|ob|als|da|damit|falls|bevor|nachdem|während|sobald|solange|sofern|obwohl|indem|bis"
    r"|sodass|was|wie|wo\w*|wann|warum|wen|wem|welche[mnrs]?|der|die|das|den|dem|denen|deren|dessen|je)\b"
)
_BEFORE_AN_ORDER = frozenset("bitte dann also nun jetzt anschließend".split())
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
    """The one whose subject is the reader."""

    is_last: bool
    is_helper: bool


class _Unsure(Exception):
    pass


def to_du(text: str, unspoken_subjects: int, may_be_third_person: bool) -> str | None:
    """`unspoken_subjects` is how many more pronouns the text has than its source. Each of those is an order's."""
    try:
        return _Rewriter(unspoken_subjects, may_be_third_person).rewrite(text)
    except _Unsure:
        return None


class _Rewriter:
    def __init__(self, orders_left: int, may_be_third_person: bool) -> None:
        self._orders_left, self._may_be_third_person = orders_left, may_be_third_person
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
        """None if it was an order, whose neighbours have a "Sie" of their own."""
        place = words.index("Sie")
        lowered = [word.lower() for word in words]
        before = lowered[0] if place == 1 else words[place - 1] if place else ""
        if second_person(before) or before == "seien":
            may_order = not is_question and set(lowered[: place - 1]) <= _BEFORE_AN_ORDER
            if may_order and ((opens and place == 1) or self._orders_left > 0) and (order := imperative(before)):
                words[place - 1 : place + 1] = [order]
                self._orders_left -= 1
                return None
            at, is_last = place - 1, False
        elif is_inflected_verb(before):  # of another subject, whose object the reader is
            raise _Unsure
        elif place <= 4 and _OPENS_SUBORDINATE_CLAUSE.search(" ".join(words[max(0, place - 3) : place])):
            at, is_last = len(words) - 1, True
        elif set(lowered[:place]) <= _JOINING_WORDS and place + 1 < len(words):
            at, is_last = place + 1, False
        else:
            raise _Unsure
        verb = _Verb(is_last, lowered[at] in _HELPERS)
        if not (form := second_person(lowered[0] if at == 0 else words[at])) or words[at - 1] == "zu":
            raise _Unsure
        words[at], words[place] = form, "du"
        return verb

    def _change_shared_verb(self, words: list[str], before: str) -> _Verb | None:
        """Of a clause that goes on after "und" with the subject of the one before."""
        earlier = self._last_verb
        if not earlier or before.strip() not in _JOINING_WORDS or _OTHER_SUBJECTS & set(words):
            return None
        at = -1 if earlier.is_last else 0
        form, is_helper = second_person(words[at]), words[at] in _HELPERS
        if not form or words[-2:-1] == ["zu"]:
            return None
        if earlier.is_last and is_helper and not earlier.is_helper:  # then the verb before was an infinitive
            raise _Unsure
        if earlier.is_last or is_helper or not (earlier.is_helper and len(words) == 1):
            words[at] = form
        return _Verb(earlier.is_last, is_helper or earlier.is_helper)
