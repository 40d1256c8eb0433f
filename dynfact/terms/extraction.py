"""Finding terms and names in a text, and term pairs in a parallel corpus."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product

from dynfact.languages import language_of
from dynfact.terms.glossary import Glossary, Term
from dynfact.text.words import Word, find_words, fold, is_content, stemmer

# Finding a text's terms: C-value (Frantzi et al. 2000), weighted by inverse document frequency.

_LONGEST = 4
_BLOCK = 20  # a long document counts as several of this many segments, so that one alone has frequencies too
_EXAMPLES = 3
_REACH = 200
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])")


@dataclass
class TermCandidate:
    forms: Counter[str] = field(default_factory=Counter)
    blocks: set[int] = field(default_factory=set)
    examples: list[tuple[str, int, int]] = field(default_factory=list)
    """Sentences, with its place in each."""
    score: float = 0.0

    @property
    def text(self) -> str:
        """The shortest spelling is the likeliest singular. Lower case wins if it occurs at all."""
        return min(self.forms, key=lambda form: (len(form), form != form.lower(), -self.forms[form]))


def extract_terms(documents: Sequence[Sequence[str]], language: str, min_count: int = 2) -> list[TermCandidate]:
    """Best first."""
    stem, found = stemmer(language), defaultdict[tuple[str, ...], TermCandidate](TermCandidate)
    blocks = [document[start : start + _BLOCK] for document in documents for start in range(0, len(document), _BLOCK)]
    for number, block in enumerate(blocks):
        for segment, words in ((it, phrase) for it in block for phrase in _phrases(it, language)):
            candidate = found[(*(fold(word.text) for word in words[:-1]), stem(words[-1].text))]
            candidate.forms[segment[words[0].start : words[-1].end]] += 1
            candidate.blocks.add(number)
            if len(candidate.examples) < _EXAMPLES:
                candidate.examples.append(_excerpt(segment, words[0].start, words[-1].end))
    frequent = {key: it for key, it in found.items() if it.forms.total() >= min_count}
    around = defaultdict(list)
    for key, candidate in frequent.items():
        inner = {(*key[a : b - 1], stem(key[b - 1])) for b in range(len(key) + 1) for a in range(b) if b - a < len(key)}
        for part in inner:
            around[part].append(candidate.forms.total())
    for key, candidate in frequent.items():
        on_its_own = candidate.forms.total() - sum(around[key]) / max(1, len(around[key]))
        candidate.score = math.log2(len(key) + 1) * on_its_own * math.log(1 + len(blocks) / len(candidate.blocks))
    return sorted((it for it in frequent.values() if it.score > 0), key=lambda it: (-it.score, it.text))


def _excerpt(segment: str, start: int, end: int) -> tuple[str, int, int]:
    before = _SENTENCE_END.split(segment[max(0, start - _REACH) : start])[-1]
    after = _SENTENCE_END.split(segment[end : end + _REACH])[0]
    return before + segment[start:end] + after, len(before), len(before) + end - start


def _phrases(segment: str, language: str) -> Iterator[list[Word]]:
    """Runs of content words with no punctuation between them."""
    run: list[Word] = []
    for word in find_words(segment, language):
        if run and segment[run[-1].end : word.start] not in ("", " ", "-"):
            run = []
        is_part = is_content(word.text, language) and segment[word.start - 1 : word.start] not in ("'", "’")
        run = [*run[1 - _LONGEST :], word] if is_part else []
        yield from (run[first:] for first in range(len(run)))


# Word pairs that keep occurring together in a parallel corpus: terms to train on where there is no glossary.

_LEAST_COUNT = 3
_LEAST_DICE = 0.5
_MOST_WORDS = 40  # longer segments say little about any one word
_MOST_PAIRS = 100_000


def mine_lexicon(pairs: Sequence[tuple[str, str]], source_lang: str, target_lang: str) -> Glossary:
    """Each source word with the target word that has the highest Dice coefficient, if it is high."""
    sides = [
        [
            sorted({it.text for it in find_words(pair[side], language) if is_content(it.text, language)})
            for pair in pairs[:_MOST_PAIRS]
        ]
        for side, language in enumerate([source_lang, target_lang])
    ]
    counts = [Counter(word for words in side for word in words) for side in sides]
    together: Counter[tuple[str, ...]] = Counter()
    for both in zip(*sides, strict=True):
        if max(map(len, both)) <= _MOST_WORDS:
            together.update(
                product(
                    *([it for it in words if of[it] >= _LEAST_COUNT] for words, of in zip(both, counts, strict=True))
                )
            )
    rated = sorted(
        (2 * n / (counts[0][a] + counts[1][b]), n, a, b) for (a, b), n in together.items() if n >= _LEAST_COUNT
    )
    return Glossary((Term(a, (b,)) for dice, _, a, b in rated if dice >= _LEAST_DICE), source_lang, target_lang)


# Finding proper names by their capital letters, or by their language's tagger.


def find_names(document: Sequence[Sequence[str]], language: str) -> list[list[range]]:
    """For each sentence, given as its words, the runs of words that are names.

    A sentence's first word counts only if it is also capitalised inside a sentence. Headings in title case do not.
    """
    known = language_of(language)
    if not known.capitals_mark_names:
        return [[range(index, index + 1) for index in known.tag_names(words) or []] for words in document]

    def is_title(words: Sequence[str]) -> bool:
        return len(words) > 3 and all(word[0].isupper() for word in words if len(word) > 3)

    inside = {word for words in document if not is_title(words) for word in words[1:] if word[0].isupper()}
    found = []
    for words in document:
        runs: list[range] = []
        for index, word in enumerate(words):
            if word in inside and is_content(word, language):
                start = runs.pop().start if runs and runs[-1].stop == index else index
                runs.append(range(start, index + 1))
        found.append(runs)
    return found
