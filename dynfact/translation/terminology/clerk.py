"""Keeping the discourse cache: which words to note, what they became, and which earlier sentences matter."""

from collections.abc import Sequence

from dynfact.decoding.backend import Backend
from dynfact.documents.words import find_words, is_content
from dynfact.terms.cache import DiscourseCache, Pair
from dynfact.translation.placing import Projection

Span = tuple[int, int]

_RELEVANT = 2


class Clerk:
    """It works by alignment and by shared words, so it serves any back end."""

    def __init__(self, backend: Backend, pair: Pair) -> None:
        self.backend, self.pair = backend, pair

    def pairs(self, source: str, target: str, spans: Sequence[Span]) -> list[Pair]:
        """Those of the source's spans that have a clear counterpart in the translation."""
        projection, found = Projection(source, target, self.backend.align), []
        for start, end in spans if target.strip() else ():
            translation = target[slice(*projection.span(start, end))]
            ours, theirs = find_words(source[start:end], self.pair[0]), find_words(translation, self.pair[1])
            content = [word for word in theirs if is_content(word.text, self.pair[1])]
            if 0 < len(content) <= len(ours) + (not source.isascii()):
                found.append((source[start:end], translation[content[0].start : content[-1].end]))
        return found

    def names(self, source: str, target: str, spans: Sequence[Span]) -> list[Pair]:
        return self.pairs(source, target, spans)

    def relevant(self, source: str, cache: DiscourseCache) -> list[Pair]:
        content = [word.text for word in find_words(source, self.pair[0]) if is_content(word.text, self.pair[0])]
        return cache.sentences.search(" ".join(content), _RELEVANT)

    def summarise(self, sentences: Sequence[Pair], earlier: Pair) -> Pair:
        """A translation model can neither write a summary nor read one."""
        return earlier
