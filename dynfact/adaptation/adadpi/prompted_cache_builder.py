"""A chat model keeps the discourse cache, with the prompts of appendix A.8. Its replies are checked, never trusted."""

from collections.abc import Sequence

import regex

from dynfact.adaptation.adadpi.cache_builder import RELEVANT_SENTENCES, CacheBuilder
from dynfact.backends.chat.chat_backend import ChatBackend
from dynfact.backends.protocol import Backend
from dynfact.documents.spans import Span
from dynfact.languages import language_of
from dynfact.languages.codes import LanguagePair
from dynfact.terms.cache import DiscourseCache, Pair

_SENTENCES_OFFERED = 20
_NAME_PAIR = regex.compile(r"""["“]?([^=\n"“”]{1,60}?)["”]?\s*=\s*["“„]?([^=\n"“”„,]{1,60})""")


def cache_builder_for(backend: Backend, pair: LanguagePair) -> CacheBuilder:
    return PromptedCacheBuilder(backend, pair) if isinstance(backend, ChatBackend) else CacheBuilder(backend, pair)


class PromptedCacheBuilder(CacheBuilder):
    def __init__(self, backend: ChatBackend, pair: LanguagePair) -> None:
        super().__init__(backend, pair)
        self.chat_backend = backend

    def name_pairs(self, source: str, target: str, spans: Sequence[Span]) -> list[Pair]:
        """A pair counts only if both its halves stand in the sentences."""
        if not spans and language_of(self.source_lang).can_find_names:
            return []
        offered = _NAME_PAIR.findall(self.chat_backend.ask("names", 48, source=source, target=target))
        pairs = [(name.strip(" -*,"), translation.strip(" .")) for name, translation in offered]
        return [
            (name, translation)
            for name, translation in pairs
            if len(name) > 1 and translation and name in source and translation in target
        ]

    def relevant_sentences(self, source: str, cache: DiscourseCache) -> list[Pair]:
        by_words, recent = super().relevant_sentences(source, cache), cache.sentences.pairs[-_SENTENCES_OFFERED:]
        if len(recent) <= RELEVANT_SENTENCES:
            return by_words
        listed = "\n".join(f"{number}. {sentence}" for number, (sentence, _) in enumerate(recent, 1))
        reply = self.chat_backend.ask("relevant", 8, sentences=listed, source=source, count=str(RELEVANT_SENTENCES))
        numbers = dict.fromkeys(map(int, regex.findall(r"\b[0-9]{1,2}\b", reply)))
        return [recent[number - 1] for number in numbers if 0 < number <= len(recent)][:RELEVANT_SENTENCES] or by_words

    def summarise(self, sentences: Sequence[Pair], earlier: Pair) -> Pair:
        sources, targets = zip(*sentences, strict=True)
        return self._summary("summarise_source", sources, earlier[0]), self._summary(
            "summarise_target", targets, earlier[1]
        )

    def _summary(self, prompt: str, sentences: Sequence[str], earlier: str) -> str:
        summary = self.chat_backend.ask(prompt, 120, text=" ".join(sentences))
        if earlier and summary:
            summary = self.chat_backend.ask("merge_summaries", 150, earlier=earlier, later=summary)
        return " ".join(summary.split()) or earlier
