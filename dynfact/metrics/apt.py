"""APT (Miculicich Werlen and Popescu-Belis 2017): is a pronoun translated as the reference translates it?"""

from collections import Counter

from dynfact.languages import language_of
from dynfact.metrics.alignments import Aligned
from dynfact.metrics.registry import Corpus, Outputs, Suspicion, Tally, register, share
from dynfact.text.words import fold


@register(
    8,
    {"apt": "APT", "apt_commonest": "… commonest pronoun"},
    needs=["source", "alignments", "reference alignments"],
    suspicions=[Suspicion("apt_commonest", 30, 60, "repeats one pronoun")],
)
def measure_apt(outputs: Outputs) -> list[dict[str, Tally]]:
    tallies = [apt(outputs.corpus, aligned, *outputs.reference_alignments) for aligned in outputs.alignments]
    del tallies[-1]["apt"]  # the reference agrees with itself
    return tallies


def apt(corpus: Corpus, aligned: list[Aligned], *references: list[Aligned]) -> dict[str, Tally]:
    """The score, and the share of the most frequent translation, which shows a system that always says one thing.

    Each pronoun is compared with the reference that it agrees with best.
    """
    target = language_of(corpus.target_lang)
    scored = language_of(corpus.source_lang).ambiguous_pronouns if target.pronoun_translations else []
    sources, pronouns = set(scored), set(target.pronoun_translations)
    equivalents = list(map(set, target.equivalent_pronouns))

    def credit(ours: set[str], *by_reference: set[str]) -> float:
        theirs = set().union(*by_reference)
        if ours & theirs:
            return 1.0
        are_equivalent = any(ours & group and theirs & group for group in equivalents)
        return 0.5 if are_equivalent else 0.0

    ours, *theirs = ([_translations(it, sources, pronouns) for it in side] for side in (aligned, *references))
    counts = [(sum(map(credit, own, *others)), len(own)) for own, *others in zip(ours, *theirs, strict=True)]
    usual = [word for word, _ in Counter(word for it in ours for words in it for word in sorted(words)).most_common(1)]
    signature = f"nrefs:{len(references)}|pronouns:{','.join(scored) or 'none'}|weights:1,0.5,0,0,0,0|repair:yes"
    return {
        "apt": share(counts, signature),
        "apt_commonest": share(
            [(sum(bool(words & {*usual}) for words in it), len(it)) for it in ours],
            "share of the pronouns that get the most frequent translation",
        ),
    }


def _translations(segment: Aligned, sources: set[str], pronouns: set[str]) -> list[set[str]]:
    """The target words of each source pronoun. Where none is a pronoun, the most central free one nearby is added."""
    target = list(map(fold, segment.target))
    claimed = {link for links in segment.links for link in links}
    found = []
    for index in (index for index, word in enumerate(segment.source) if fold(word) in sources):
        links = segment.links[index]
        words = {target[link] for link in links}
        around = [link for near in segment.links[max(0, index - 1) : index + 2] for link in near]
        if not words & pronouns and around:
            window = range(max(0, min(around) - 2), min(len(target), max(around) + 3))
            free = [place for place in window if target[place] in pronouns and place not in claimed]
            if free:
                place = min(free, key=lambda it: abs(2 * it - min(around) - max(around)))
                claimed.add(place)
                words.add(target[place])
        found.append(words & pronouns or words)
    return found
