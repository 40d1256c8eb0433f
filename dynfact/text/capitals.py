"""Text in capitals: a model reads it in sentence case, and its translation is put in capitals again."""

from collections.abc import Sequence
from dataclasses import replace

import regex

from dynfact.languages import language_of
from dynfact.languages.morphology import LETTERS, is_common_word, lemma_of
from dynfact.languages.typography import in_capitals
from dynfact.text.markup import Code, CodedText, Parts
from dynfact.text.projection import Aligner, Projection
from dynfact.text.spans import Span
from dynfact.text.words import CASED_WORD, is_content

_RUN = regex.compile(r"(?<!\w)\p{Lu}[^\p{Ll}]*\p{Lu}(?![\w'’])")
_ACRONYM = regex.compile(r".*[\d.].*|[B-DF-HJ-NP-TV-XZ]+")  # with a digit or a full stop, or without a vowel
_FORMULA = regex.compile(r"[=*]")
_LONGER_THAN_ACRONYMS = 4  # letters
_LONGER_THAN_KEYWORDS = 4  # words
_KEYWORDS = frozenset(
    """ADD ALL ALTER AND AS BEGIN BETWEEN BY CASCADE CASE COLUMN COMMIT CONSTRAINT CREATE CROSS DATABASE DEFAULT DELETE
    DISTINCT DROP ELSE END EXISTS FALSE FOR FOREIGN FROM FULL GET GRANT GROUP HAVING HEAD IF IN INDEX INNER INSERT INTO
    IS JOIN KEY LEFT LIKE LIMIT NOT NULL ON OR ORDER OUTER PATCH POST PRIMARY PUT REPLACE RIGHT SELECT SET TABLE THEN
    TRANSACTION TRIGGER TRUE TRUNCATE UNION UNIQUE UPDATE VALUES VIEW WHEN WHERE""".split()
)
"""A phrase of only these, such as ORDER BY, is a program's, and stays as it is."""
_NEARLY_ALL = 0.8


def spans_in_capitals(sentence: CodedText, language: str) -> list[Span]:
    """All of a sentence, or the clauses in it that are in capitals."""
    text = _without_codes(sentence)
    runs = [run for run in _RUN.finditer(text) if not _FORMULA.search(run[0])]
    if not runs:
        return []
    if sum(map(str.isupper, "".join(run[0] for run in runs))) >= _NEARLY_ALL * sum(map(str.isalpha, text)):
        words = [word for word in CASED_WORD.findall(text) if word.isupper() and not _ACRONYM.fullmatch(word)]
        has_long_word = any(len(word) >= _LONGER_THAN_ACRONYMS for word in words)
        return [(0, len(text))] if has_long_word or (len(words) > 1 and _has_function_word(words, language)) else []
    return [run.span() for run in runs if _is_wording(CASED_WORD.findall(run[0]), language)]


def _is_wording(words: Sequence[str], language: str) -> bool:
    """Whether words in capitals within a sentence are stressed, and are no acronyms, names or keywords."""
    if len(words) >= _LONGER_THAN_KEYWORDS and _has_function_word(words, language):
        return True
    if len(words) == 1:  # it may be an acronym that is spelt like a word, as AIDS is
        return words[0] in language_of(language).stressed_words
    if _KEYWORDS.issuperset(words) or max(map(len, words)) < _LONGER_THAN_ACRONYMS:
        return False
    # Where nouns have capitals, the word list does not tell them from names.
    is_known = is_common_word if language_of(language).capitals_mark_names else lemma_of
    return all(is_known(word, language) for word in words if word.isalpha()) and sum(map(str.isalpha, words)) > 1


def in_sentence_case(sentence: CodedText, spans: Sequence[Span], kept: Sequence[Span], language: str) -> CodedText:
    """The spans in lower case, apart from what is `kept`. Every character keeps its place."""
    if not spans:
        return sentence
    letters = list(sentence.text)
    for index, word in enumerate(CASED_WORD.finditer(_without_codes(sentence))):
        start, end = word.span()
        if _covers(spans, start) and not _covers(kept, start) and word[0].isupper() and not _stays(word[0], language):
            start += index == 0 or word[0][:2] in ("I'", "I’")
            letters[start:end] = (letter.lower()[0] for letter in letters[start:end])
    return replace(sentence, text="".join(letters))


def with_capitals(read: CodedText, spans: Sequence[Span], translation: Parts, language: str, align: Aligner) -> Parts:
    """`read` is what `in_sentence_case` gave for the spans."""
    target = CodedText.of(translation)
    if not (spans and target.text.strip()):
        return translation
    is_whole = spans[0] == (0, len(read.text))
    projection = Projection(read.text, target.text, align)
    places = [(0, len(target.text))] if is_whole else [projection.span(*span) for span in spans]
    parts, done = list[str | Code](), 0
    for part in translation:
        if isinstance(part, str):
            parts.append(_raised(part, [(start - done, end - done) for start, end in places], language))
            done += len(part)
        else:
            parts.append(part)
            done += part.kind == "word"
    return parts


def _raised(text: str, places: Sequence[Span], language: str) -> str:
    """A unit's symbol keeps its case, since mW is not MW."""

    def raised(word: regex.Match[str]) -> str:
        is_symbol = word["number"] and regex.fullmatch(r"[kcmµ]?[gmlAVW]|[kM]?Hz|k?Wh|mAh|[kM]?Pa|dB", word["word"])
        return in_capitals(word[0], language) if _covers(places, word.start("word")) and not is_symbol else word[0]

    return regex.sub(rf"(?P<number>\d\s?)?(?P<word>{LETTERS.pattern})", raised, text)


def _without_codes(sentence: CodedText) -> str:
    characters = list(sentence.text)
    for place, _ in sentence.words:
        characters[place] = " "
    return "".join(characters)


def _has_function_word(words: Sequence[str], language: str) -> bool:
    return any(len(word) > 1 and word.isalpha() and not is_content(word, language) for word in words)


def _stays(word: str, language: str) -> bool:
    if len(word) == 1:  # "I", or as in "plan B"
        return word.isascii() and word.lower() not in language_of(language).articles
    return bool(_ACRONYM.fullmatch(word))


def _covers(spans: Sequence[Span], place: int) -> bool:
    return any(start <= place < end for start, end in spans)
