"""From a query to the messages that ask for its translation."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from string import Template
from typing import Any

from dynfact.backends.chat.template import ChatTemplate, Message
from dynfact.backends.protocol import Query, Settled
from dynfact.languages.codes import language_name


@cache
def _wording(name: str) -> Template:
    return Template(
        files("dynfact.backends.chat").joinpath("prompts", f"{name}.txt").read_text(encoding="utf-8").strip()
    )


class Chat(ChatTemplate):
    """A model's template, with our prompts for one pair of languages."""

    def __init__(self, tokenizer: Any, pair: tuple[str, str]) -> None:
        super().__init__(tokenizer)
        self.pair = pair
        self._languages = {"source_language": language_name(pair[0]), "target_language": language_name(pair[1])}

    def prompt(self, name: str, **values: str) -> str:
        return _wording(name).substitute(self._languages, **values)

    def messages(self, query: Query, context: Sequence[Settled] = (), request: str = "translate") -> list[Message]:
        """Earlier sentences are earlier turns, so that each prompt begins as the one before it did.

        Examples from the memory are the last turns before the sentence, and a prefix is the start of the reply.
        """
        system = [self.prompt("system")]
        if query.summary:
            system.append(self.prompt("summary", summary=query.summary))
        turns = []
        for source, translation in [*context, *query.examples]:
            if translation is not None:
                turns += [self.prompt("translate", source=source), translation]
        wishes = [self.prompt(query.formality)] if query.formality else []
        if query.hints:
            wishes.append(self.prompt("terms", terms="; ".join(map(" = ".join, query.hints))))
        turns.append("\n".join([*wishes, self.prompt(request, source=query.source)]))
        if query.prefix:
            turns.append(query.prefix)
        messages = [{"role": ("user", "assistant")[index % 2], "content": turn} for index, turn in enumerate(turns)]
        if self.has_system_role:
            return [{"role": "system", "content": "\n".join(system)}, *messages]
        return [{"role": "user", "content": "\n".join([*system, "", turns[0]])}, *messages[1:]]
