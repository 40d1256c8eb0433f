"""LTCR-1, from DelTA: is a name translated as it was the first time?"""

from collections import Counter

from dynfact.languages import language_of
from dynfact.metrics.alignments import Aligned
from dynfact.metrics.catalogue import Outputs, Suspicion, register
from dynfact.metrics.metric import Corpus, Tally, share
from dynfact.terms.names import find_names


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
