"""The discourse cache (AdaDPI A.2): what a document has settled so far."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dynfact.errors import DynfactError
from dynfact.languages.codes import is_same_pair
from dynfact.storage import StoredFormat, read_json
from dynfact.terms.glossary import Glossary, Term, term_key
from dynfact.text.words import find_words, stemmer

_CACHE = StoredFormat("dynfact discourse cache", 1)
_SAVED_SENTENCES = 20

Pair = tuple[str, str]


@dataclass
class DiscourseCache:
    pair: Pair
    examples: dict[str, Pair] = field(default_factory=dict)
    """By a term's source, the latest sentence that has it, with a translation that has its target."""
    antecedent: str = ""
    """The source of the latest name or term: what a pronoun most likely stands for."""
    summaries: Pair = ("", "")

    def __post_init__(self) -> None:
        self.terms = Glossary([], *self.pair)
        self.sentences = _SentenceIndex(self.pair[0])

    def settle(self, source: str, target: str, overrule: bool = False) -> None:
        """A word's first translation stays, unless it is overruled."""
        if overrule or term_key(source) not in self.terms.terms:
            self.terms.add(Term(source, (target,), binding=False))

    def add_sentence(self, source: str, target: str, terms: Sequence[Term]) -> None:
        self.sentences.add(source, target)
        self.examples |= {term.source: (source, target) for term in terms}
        self.antecedent = terms[-1].source if terms else self.antecedent

    def to_dict(self) -> dict[str, Any]:
        return _CACHE.stamp(
            {
                "languages": self.pair,
                "terms": {term.source: term.targets[0] for term in self.terms.terms.values()},
                "examples": self.examples,
                "antecedent": self.antecedent,
                "summaries": self.summaries,
                "sentences": self.sentences.pairs[-_SAVED_SENTENCES:],
            }
        )

    @classmethod
    def from_dict(cls, stored: Any, pair: Pair, origin: Path) -> "DiscourseCache":
        _CACHE.check(stored, origin)
        try:
            if not is_same_pair(_pair(stored["languages"]), pair):
                raise DynfactError(f"{origin} is a cache for {' to '.join(stored['languages'])}")
            examples = {source: _pair(example) for source, example in stored["examples"].items()}
            cache = cls(pair, examples, str(stored["antecedent"]), _pair(stored["summaries"]))
            for term in stored["terms"].items():
                cache.settle(*_pair(term))
            for sentence in stored["sentences"]:
                cache.sentences.add(*_pair(sentence))
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise DynfactError(f"{origin} is a damaged {_CACHE.name}: {error!r}") from error
        return cache


def _pair(stored: Any) -> Pair:
    source, target = stored
    return source.strip(), target.strip()


def read_cache(path: Path, pair: Pair) -> DiscourseCache:
    """A file that does not exist yet gives an empty cache."""
    return DiscourseCache.from_dict(read_json(path), pair, path) if path.exists() else DiscourseCache(pair)


# Finding earlier sentences that are like a new one.

_POSTINGS = 200  # only a word's latest sentences are looked at, which keeps a search's time bounded


class _SentenceIndex:
    def __init__(self, language: str) -> None:
        self.language = language
        self.pairs: list[tuple[str, str]] = []
        self._places: dict[str, list[int]] = defaultdict(list)

    def stems(self, text: str) -> list[str]:
        return [stemmer(self.language)(word.text) for word in find_words(text, self.language)]

    def add(self, source: str, target: str) -> None:
        for stem in set(self.stems(source)):
            self._places[stem].append(len(self.pairs))
        self.pairs.append((source, target))

    def search(self, source: str, count: int) -> list[tuple[str, str]]:
        """Earlier pairs, ranked by the rare words that they share with the source. Of equals, the later wins."""
        scores: Counter[int] = Counter()
        for places in filter(None, map(self._places.get, sorted(set(self.stems(source))))):
            rarity = math.log(1 + len(self.pairs) / len(places))
            for place in places[-_POSTINGS:]:
                scores[place] += rarity  # type: ignore[assignment]
        return [self.pairs[place] for place in sorted(scores, key=lambda it: (-scores[it], -it))[:count]]
