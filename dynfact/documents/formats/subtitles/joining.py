"""Telling where a sentence runs on from one cue into the next."""

from collections.abc import Iterator

import regex

from dynfact.documents.formats.subtitles.frames import framed
from dynfact.documents.formats.subtitles.turns import Turn
from dynfact.documents.words import is_content

_LONGEST_PAUSE = 2.0  # seconds
_MOST_CUES = 12  # captions without punctuation would otherwise be one sentence
_LEAST_FULL_STOPS = 0.15  # the share of turns that have one, in a file that marks the ends of its sentences

_ENDED = regex.compile(r"(?:\p{Sentence_Terminal}|…|--|—)[\p{Pf}\p{Pi}\p{Pe}\"' ]{0,4}\Z")
_TITLE = regex.compile(r"\b(?:Mrs?|Ms|Dr|Prof)\.\Z")
_DOTS = ("...", "…")
_SOUND = regex.compile(r"[-–— ]*(?:\[[^\[\]]*\]|\([^()]*\))")
_WORD = regex.compile(r"[\p{L}\p{N}]+")


def join_sentences(turns: list[Turn], language: str) -> Iterator[list[Turn]]:
    """The turns in groups, each of which is translated as one text."""
    full_stops = sum(bool(regex.search(r"[.。।]", turn.text)) for turn in turns)
    is_punctuated = full_stops >= _LEAST_FULL_STOPS * len(turns)
    group: list[Turn] = []
    for turn in turns:
        may_join = 0 < len(group) < _MOST_CUES and _is_same_speech(group[-1], turn)
        if group and not (may_join and _runs_on(group[-1].text, turn.text, language, is_punctuated)):
            yield group
            group = []
        group.append(turn)
    if group:
        yield group


def _is_same_speech(turn: Turn, following: Turn) -> bool:
    pause = following.shown[0] - turn.shown[1]
    is_next = following.shown[0] > turn.shown[0] and -0.5 <= pause <= _LONGEST_PAUSE
    has_same_speaker = not following.has_new_speaker and following.voice in ("", turn.voice)
    return is_next and has_same_speaker and _is_speech(turn) and _is_speech(following)


def _is_speech(turn: Turn) -> bool:
    has_words = bool(_WORD.search(turn.text)) and not _SOUND.fullmatch(turn.text)
    return has_words and not turn.is_lyrics and framed(turn.parts).can_move


def _runs_on(text: str, following: str, language: str, is_punctuated: bool) -> bool:
    word = _WORD.findall(following)[0]
    if text.endswith(_DOTS):
        return word[0].islower() or following.startswith(_DOTS)
    if _ENDED.search(text):
        return bool(_TITLE.search(text))
    if word[0].islower() or text.endswith((",", "，", "、")):
        return True
    if not is_punctuated:
        return False
    if text.isupper() or text.istitle():  # a title or a sign, unless the whole file is in capitals
        return text.isupper() and following.isupper()
    # A name, a number or "I" may stand inside a sentence, but "The" begins one.
    return not word.istitle() or word == "I" or is_content(word, language)
