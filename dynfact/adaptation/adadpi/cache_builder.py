"""Finding what goes into the discourse cache: what a word became, and which earlier sentences matter."""

from collections.abc import Sequence

from dynfact.backends.protocol import Backend
from dynfact.documents.projection import Projection
from dynfact.documents.spans import Span
from dynfact.documents.words import find_words, is_content
from dynfact.languages.codes import LanguagePair
from dynfact.terms.cache import DiscourseCache, Pair

RELEVANT_SENTENCES = 2


class CacheBuilder:
    """It works by alignment and by shared words, so it serves any back end."""

    def __init__(self, backend: Backend, pair: LanguagePair) -> None:
        self.backend = backend
        self.source_lang, self.target_lang = pair

    def word_pairs(self, source: str, target: str, spans: Sequence[Span]) -> list[Pair]:
        """Those of the source's spans that have a clear counterpart in the translation."""
        if not target.strip():
            return []
        projection, found = Projection(source, target, self.backend.align), []
        for start, end in spans:
            phrase, translation = source[start:end], target[slice(*projection.span(start, end))]
            words = find_words(translation, self.target_lang)
            content = [word for word in words if is_content(word.text, self.target_lang)]
            longest = len(find_words(phrase, self.source_lang))
            if not source.isascii():  # a word of another script often takes two
                longest += 1
            if 0 < len(content) <= longest:
                found.append((phrase, translation[content[0].start : content[-1].end]))
        return found

    def name_pairs(self, source: str, target: str, spans: Sequence[Span]) -> list[Pair]:
        return self.word_pairs(source, target, spans)

    def relevant_sentences(self, source: str, cache: DiscourseCache) -> list[Pair]:
        content = [
            word.text for word in find_words(source, self.source_lang) if is_content(word.text, self.source_lang)
        ]
        return cache.sentences.search(" ".join(content), RELEVANT_SENTENCES)

    def summarise(self, sentences: Sequence[Pair], earlier: Pair) -> Pair:
        """A translation model can neither write a summary nor read one."""
        return earlier
