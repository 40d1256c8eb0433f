"""Taking a paragraph and its translation apart into sentences, where that is safe."""

import math
import re
from itertools import pairwise

from dynfact.languages.codes import LanguagePair
from dynfact.text.markup import Code, CodedText, Parts, plain_text
from dynfact.text.sentences import cut_at, sentence_starts, split_segment

_INNER_STOP = re.compile(r"[.!?…。！？؟।](?:[^\w\s]{0,5}\s+[^a-z\s]|(?<=[。！？]).)")
_QUOTES = re.compile('["“”„«»()（）「」]')
_NUMBER = re.compile(r"\d+")
_MOST_DEVIATION = 2.2


def sentences_of(parts: Parts, language: str) -> list[Parts]:
    """As a file's segment is split, so that each of them is found."""
    if len(parts) > 1 or isinstance(text := parts[0], Code):
        layout = split_segment(parts, language, split=True)
        # The halves of an overlong sentence need not be the halves of its translation.
        return [parts] if layout.was_cut else [sentence.parts() for sentence in layout.sentences]
    starts = sentence_starts(text, language)
    sentences = [text[start:end].strip() for start, end in pairwise([0, *starts, len(text)])]
    if all(map(_has_no_margins, sentences)):
        return [[sentence] for sentence in sentences]
    return [item.parts() for item in cut_at(CodedText.of(parts), starts) if isinstance(item, CodedText)]


def _has_no_margins(sentence: str) -> bool:
    """No bullet, number or quotation mark that the splitter would leave out."""
    return sentence[:1].isalpha() and (sentence[-1].isalnum() or sentence[-1] in ".!?:。")


def may_be_several(parts: Parts) -> bool:
    """A quick test, which most single sentences fail."""
    if len(parts) == 1 and isinstance(parts[0], str):
        return bool(_INNER_STOP.search(parts[0]))
    has_break = any(isinstance(part, Code) and part.kind == "break" for part in parts)
    return has_break or bool(_INNER_STOP.search(plain_text(parts)))


def sentence_pairs(source: Parts, target: Parts, pair: LanguagePair) -> list[tuple[Parts, Parts]]:
    """There are none unless both sides have as many sentences, and their lengths and numbers agree one by one."""
    sources = sentences_of(source, pair[0])
    if len(sources) < 2 or len(targets := sentences_of(target, pair[1])) != len(sources):
        return []
    texts, translations = list(map(plain_text, sources)), list(map(plain_text, targets))
    ratio = sum(map(len, translations)) / max(1, sum(map(len, texts)))
    shared = set(_NUMBER.findall(" ".join(texts))) & set(_NUMBER.findall(" ".join(translations)))
    for text, translation in zip(texts, translations, strict=True):
        if length_deviation(len(text), len(translation), ratio) > _MOST_DEVIATION or not cut_alike(text, translation):
            return []
        if shared and shared & set(_NUMBER.findall(text)) != shared & set(_NUMBER.findall(translation)):
            return []
    return list(zip(sources, targets, strict=True))


def cut_alike(text: str, translation: str) -> bool:
    """A quotation mark or bracket that one side has left outside its sentence would come out twice, or not at all."""
    return len(_QUOTES.findall(text)) % 2 == len(_QUOTES.findall(translation)) % 2


def contradict(text: str, translation: str) -> bool:
    """Whether each has a number that the other lacks, however their digits are grouped."""
    ours, theirs = _NUMBER.findall(text), _NUMBER.findall(translation)
    return bool(set(ours) - set(theirs) and set(theirs) - set(ours)) and "".join(ours) != "".join(theirs)


def length_deviation(length: int, translated: int, ratio: float) -> float:
    """How unusual a translation's length is, in standard deviations (Gale and Church 1993)."""
    scaled = translated / max(ratio, 0.01)
    return abs(scaled - length) / math.sqrt(3 * (length + scaled) / 2 + 10)
