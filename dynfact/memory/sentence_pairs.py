"""Taking a paragraph and its translation apart into sentences, where that is safe."""

import math
import re

from dynfact.documents.coded_text import CodedText
from dynfact.documents.markup import Code, Parts, plain_text
from dynfact.documents.sentences import sentence_starts
from dynfact.documents.splitting import cut_at, split_segment
from dynfact.languages.codes import LanguagePair

_INNER_STOP = re.compile(r"[.!?…][^\w\s]*\s+[^a-z\s]|[。！？؟।].")
_MARGINS = re.compile(r'["“”„«»()]|(?:^|[.!?…]\s+)(?:[^\w\s]|\d)|[*#|=]')
_NUMBER = re.compile(r"\d+")
_MOST_DEVIATION = 2.2


def sentences_of(parts: Parts, language: str) -> list[Parts]:
    """As a file's segment is split, so that each of them is found."""
    if len(parts) > 1 or isinstance(text := parts[0], Code):
        return [sentence.parts() for sentence in split_segment(parts, language, split=True).sentences]
    starts = sentence_starts(text, language)
    if _MARGINS.search(text):
        return [item.parts() for item in cut_at(CodedText.of(parts), starts) if isinstance(item, CodedText)]
    return [[text[start:end].strip()] for start, end in zip([0, *starts], [*starts, None], strict=True)]


def may_be_several(parts: Parts) -> bool:
    """A quick test, which most single sentences fail."""
    has_break = any(isinstance(part, Code) and part.kind == "break" for part in parts)
    return has_break or bool(_INNER_STOP.search(plain_text(parts)))


def sentence_pairs(source: Parts, target: Parts, pair: LanguagePair) -> list[tuple[Parts, Parts]]:
    """None unless both sides have as many sentences, and their lengths and numbers agree one by one."""
    sources = sentences_of(source, pair[0])
    if len(sources) < 2 or len(targets := sentences_of(target, pair[1])) != len(sources):
        return []
    texts, translations = list(map(plain_text, sources)), list(map(plain_text, targets))
    ratio = sum(map(len, translations)) / max(1, sum(map(len, texts)))
    shared = set(_NUMBER.findall(" ".join(texts))) & set(_NUMBER.findall(" ".join(translations)))
    for text, translation in zip(texts, translations, strict=True):
        if deviation(len(text), len(translation), ratio) > _MOST_DEVIATION:
            return []
        if shared and shared & set(_NUMBER.findall(text)) != shared & set(_NUMBER.findall(translation)):
            return []
    return list(zip(sources, targets, strict=True))


def deviation(length: int, translated: int, ratio: float) -> float:
    """How unusual a translation's length is, in standard deviations (Gale and Church 1993)."""
    scaled = translated / max(ratio, 0.01)
    return abs(scaled - length) / math.sqrt(3 * (length + scaled) / 2 + 10)
