"""Word pairs that keep occurring together in a parallel corpus: terms to train on where there is no glossary."""

from collections import Counter
from collections.abc import Sequence
from itertools import product

from dynfact.documents.words import find_words, is_content
from dynfact.terms.glossary import Glossary, Term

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
