"""APT (Miculicich Werlen and Popescu-Belis 2017): is a pronoun translated as the reference translates it?"""

from collections import Counter

from dynfact.documents.text import primary_language
from dynfact.documents.words import fold
from dynfact.metrics.alignments import Aligned
from dynfact.metrics.metric import Corpus, Tally, share

# The source pronouns that are scored, the target's pronouns, and those that can stand for each other.
_LISTS = {
    ("en", "de"): ("it they", "er sie es ihn ihm ihr ihnen das dies man", ["es das dies"]),
    ("zh", "en"): (
        "他 她 它 他们 她们 它们",
        "he she it they him her them his its their this that these those",
        ["it this that", "they these those"],
    ),
}


def apt(corpus: Corpus, aligned: list[Aligned], reference: list[Aligned]) -> dict[str, Tally]:
    """The score, and the share of the most frequent translation, which shows a system that always says one thing."""
    pair = primary_language(corpus.source_lang), primary_language(corpus.target_lang)
    scored, known, groups = _LISTS.get(pair, ("", "", []))
    sources, pronouns, equivalents = set(scored.split()), set(known.split()), [set(it.split()) for it in groups]

    def credit(ours: set[str], theirs: set[str]) -> float:
        return 1.0 if ours & theirs else 0.5 * any(ours & group and theirs & group for group in equivalents)

    ours, theirs = ([_translations(it, sources, pronouns) for it in side] for side in (aligned, reference))
    counts = [(sum(map(credit, left, right)), len(left)) for left, right in zip(ours, theirs, strict=True)]
    usual = [word for word, _ in Counter(word for it in ours for words in it for word in sorted(words)).most_common(1)]
    return {
        "apt": share(counts, f"pronouns:{','.join(scored.split()) or 'none'}|weights:1,0.5,0,0,0,0|repair:yes"),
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
