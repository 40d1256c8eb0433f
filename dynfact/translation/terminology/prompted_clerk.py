"""The clerk's work done by an LLM, with the prompts of AdaDPI's appendix A.8. Replies are checked, never trusted."""

from collections.abc import Sequence

import regex

from dynfact.llm.backend import ChatBackend
from dynfact.terms.cache import DiscourseCache, Pair
from dynfact.terms.names import can_find_names
from dynfact.translation.terminology.clerk import Clerk, Span

_OFFERED = 20
_NAME_PAIR = regex.compile(r"""["“]?([^=\n"“”]{1,60}?)["”]?\s*=\s*["“„]?([^=\n"“”„,]{1,60})""")


class PromptedClerk(Clerk):
    def __init__(self, backend: ChatBackend, pair: Pair) -> None:
        super().__init__(backend, pair)
        self.ask = backend.ask

    def names(self, source: str, target: str, spans: Sequence[Span]) -> list[Pair]:
        """A pair counts only if both its halves stand in the sentences."""
        if not spans and can_find_names(self.pair[0]):
            return []
        offered = _NAME_PAIR.findall(self.ask("names", 48, source=source, target=target))
        pairs = [(left.strip(" -*,"), right.strip(" .")) for left, right in offered]
        return [
            (left, right) for left, right in pairs if len(left) > 1 and right and left in source and right in target
        ]

    def relevant(self, source: str, cache: DiscourseCache) -> list[Pair]:
        by_words, recent = super().relevant(source, cache), cache.sentences.pairs[-_OFFERED:]
        if len(recent) <= 2:
            return by_words
        listed = "\n".join(f"{number}. {sentence}" for number, (sentence, _) in enumerate(recent, 1))
        numbers = regex.findall(r"\b[0-9]{1,2}\b", self.ask("relevant", 8, sentences=listed, source=source, count="2"))
        return [recent[it - 1] for it in dict.fromkeys(map(int, numbers)) if 0 < it <= len(recent)][:2] or by_words

    def summarise(self, sentences: Sequence[Pair], earlier: Pair) -> Pair:
        def of(side: int, name: str) -> str:
            new = self.ask(f"summarise_{name}", 120, text=" ".join(pair[side] for pair in sentences))
            merged = (
                self.ask("merge_summaries", 150, earlier=earlier[side], later=new) if earlier[side] and new else new
            )
            return " ".join(merged.split()) or earlier[side]

        return of(0, "source"), of(1, "target")
