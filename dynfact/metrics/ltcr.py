"""LTCR (Lyu et al. 2021) and LTCR-1: is a word or a name translated the same way throughout a document?"""

from collections import Counter, defaultdict
from math import comb

from dynfact.languages import language_of
from dynfact.metrics.alignments import Aligned
from dynfact.metrics.registry import Corpus, Outputs, Suspicion, Tally, register, share
from dynfact.terms.extraction import find_names
from dynfact.text.words import is_content, stemmer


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


# LTCR-1, from DelTA: is a name translated as it was the first time?


@register(
    7,
    {"ltcr_1": "LTCR-1", "ltcr_1_fuzzy": "… fuzzy", "ltcr_1_copied": "… of it copies"},
    needs=["source", "alignments"],
    suspicions=[Suspicion("ltcr_1_copied", 20, 60, "copies names that the reference translates")],
)
def measure_ltcr_1(outputs: Outputs) -> list[dict[str, Tally]]:
    return [ltcr_1(outputs.corpus, aligned) for aligned in outputs.alignments]


def ltcr_1(corpus: Corpus, aligned: list[Aligned]) -> dict[str, Tally]:
    """Each later translation of a name, against its first."""
    exact, fuzzy, copied = [], [], []
    for document in (aligned[it] for it in corpus.documents):
        first: dict[str, str] = {}
        counts: Counter[str] = Counter()
        for segment, names in zip(
            document, find_names([it.source for it in document], corpus.source_lang), strict=True
        ):
            for name, places in (named for run in names for named in _split_run(segment, run)):
                translation = "".join(segment.target[place] for place in places)
                if name not in first or (first[name] == name and translation != name):
                    first[name] = translation
                    continue
                before, after = segment.target[max(0, places[0] - 1) : places[0]], segment.target[places[-1] + 1 :][:1]
                forms = {"".join([*left, translation, *right]) for left in ([], before) for right in ([], after)}
                accepted = {first[name], name}
                is_exact = bool(forms & accepted)
                is_near = any(it in translation or translation in it for it in accepted)
                counts.update(all=1, exact=is_exact, fuzzy=is_exact or is_near, copied=translation == name)
        exact.append((counts["exact"], counts["all"]))
        fuzzy.append((counts["fuzzy"], counts["all"]))
        copied.append((counts["copied"], counts["exact"]))
    has_tagger = language_of(corpus.source_lang).tag_names([]) is not None
    names_by = "names:jieba" if has_tagger else "names:capitals"
    return {
        "ltcr_1": share(exact, names_by, True),
        "ltcr_1_fuzzy": share(fuzzy, names_by, True),
        "ltcr_1_copied": share(copied, "share of the exact names that are copies", True),
    }


def _split_run(segment: Aligned, run: range) -> list[tuple[str, list[int]]]:
    """Neighbouring words are one name if their translations begin at the same word. Spaces are left out."""
    names: list[tuple[str, list[int]]] = []
    for index in (index for index in run if segment.links[index]):
        word, places = segment.source[index], segment.links[index]
        if names and names[-1][1][0] == places[0]:
            before, earlier = names.pop()
            word, places = before + word, sorted({*earlier, *places})
        names.append((word, places))
    return names
