"""LTCR (Lyu et al. 2021): is a word translated the same way throughout a document?"""

from collections import Counter, defaultdict
from math import comb

from dynfact.documents.words import is_content, stemmer
from dynfact.metrics.alignments import Aligned
from dynfact.metrics.catalogue import Outputs, Suspicion, register
from dynfact.metrics.metric import Corpus, Tally, share


@register(
    6,
    {"ltcr": "LTCR", "ltcr_copied": "… of it copies", "ltcr_variety": "… variety"},
    needs=["source", "alignments"],
    suspicions=[
        Suspicion("ltcr_copied", 20, 60, "copies the source"),
        Suspicion("ltcr_variety", -20, 90, "repeats a few words"),
    ],
)
def measure_ltcr(outputs: Outputs) -> list[dict[str, Tally]]:
    return [ltcr(outputs.corpus, aligned) for aligned in outputs.alignments]


def ltcr(corpus: Corpus, aligned: list[Aligned]) -> dict[str, Tally]:
    """The score, and two figures that show when it was got by copying the source or by repeating a word."""
    pairs, copied, variety = [], [], []
    for document in corpus.documents:
        words = _translations(corpus, aligned[document])
        found = [(word, it, comb(count, 2)) for word, its in words.items() for it, count in its.items() if it]
        consistent = sum(count for *_, count in found)
        pairs.append((consistent, sum(comb(its.total(), 2) for its in words.values())))
        copied.append((sum(count for _, it, count in found if it == _COPY), consistent))
        usual = {word: max(filter(None, its), key=its.__getitem__) for word, its in words.items() if any(its)}
        variety.append((len({word if it == _COPY else it for word, it in usual.items()}), len(usual)))
    return {
        "ltcr": share(pairs, "words:content|compare:snowball-stems|unaligned:inconsistent", True),
        "ltcr_copied": share(copied, "share of the consistent pairs that are copies of the source word", True),
        "ltcr_variety": share(variety, "distinct translations for each 100 repeated source words", True),
    }


_COPY = ("",)


def _translations(corpus: Corpus, document: list[Aligned]) -> dict[str, Counter[tuple[str, ...]]]:
    """For each repeated content word, how often it got each translation. An unaligned word gets the empty one."""
    stem_source, stem_target = stemmer(corpus.source_lang), stemmer(corpus.target_lang)
    words: dict[str, list[tuple[str, tuple[str, ...]]]] = defaultdict(list)
    for segment in document:
        for word, links in zip(segment.source, segment.links, strict=True):
            if is_content(word, corpus.source_lang):
                targets = [segment.target[link] for link in links]
                content = [it for it in targets if is_content(it, corpus.target_lang)] or targets
                words[stem_source(word)].append((word, tuple(map(stem_target, content))))
    return {
        stem: Counter(_COPY if it == (stem_target(word),) else it for word, it in uses)
        for stem, uses in words.items()
        if len(uses) > 1
    }
