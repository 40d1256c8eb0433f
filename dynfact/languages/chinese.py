"""Chinese, whose words and names jieba finds."""

import logging
import warnings
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from itertools import accumulate
from typing import Any

from dynfact.errors import DynfactError
from dynfact.languages.language import Language

_NAME_TAGS = ("nr", "ns", "nt")  # people, places and organisations
_PRONOUNS = "他 她 它 他们 她们 它们".split()


@cache
def _jieba(module: str = "jieba") -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            import_module("jieba").setLogLevel(logging.WARNING)
            return import_module(module)
    except ImportError as error:
        raise DynfactError("Chinese word segmentation needs jieba: pip install jieba") from error


class Chinese(Language):
    def segment(self, text: str) -> list[tuple[str, int, int]]:
        return list(_jieba().tokenize(text))

    def tag_names(self, words: Sequence[str]) -> list[int]:
        tagged = list(_jieba("jieba.posseg").cut(" ".join(words)))
        tagged_starts = accumulate((len(token.word) for token in tagged), initial=0)
        names = {
            (start, token.word)
            for start, token in zip(tagged_starts, tagged, strict=False)
            if token.flag.startswith(_NAME_TAGS)
        }
        starts = accumulate((len(word) + 1 for word in words), initial=0)
        return [
            index
            for index, (start, word) in enumerate(zip(starts, words, strict=False))
            if (start, word) in names and len(word) > 1
        ]

    @property
    def can_find_names(self) -> bool:
        return True


CHINESE = Chinese(
    code="zh",
    code_page="gb18030",
    has_spaces=False,
    capitals_mark_names=False,
    bleu_tokenizer="zh",
    currency_names={"€": "欧元", "$": "美元", "£": "英镑", "¥": "元"},
    translation_stem="[译譯]",
    referring_pronouns=_PRONOUNS,
    gendered_pronouns=["他", "她", "它"],
    ambiguous_pronouns=_PRONOUNS,
)
