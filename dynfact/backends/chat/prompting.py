"""From a query to a model's tokens, through the prompts and its own chat template."""

import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from string import Template
from threading import Lock
from typing import Any

from jinja2 import TemplateError

from dynfact.backends.protocol import Query, Settled
from dynfact.languages.codes import language_name

Message = dict[str, str]


@cache
def _template(name: str) -> Template:
    return Template(
        files("dynfact.backends.chat").joinpath("prompts", f"{name}.txt").read_text(encoding="utf-8").strip()
    )


class Chat:
    def __init__(self, tokenizer: Any, pair: tuple[str, str]) -> None:
        self.tokenizer, self.pair = tokenizer, pair
        self._lock = Lock()  # the tokenizer keeps the options of a call as its own state
        self._languages = {"source_language": language_name(pair[0]), "target_language": language_name(pair[1])}
        try:
            self._render([{"role": "system", "content": "a"}, {"role": "user", "content": "b"}])
            self._has_system_role = True
        except TemplateError:
            self._has_system_role = False

    def prompt(self, name: str, **values: str) -> str:
        return _template(name).substitute(self._languages, **values)

    def messages(self, query: Query, context: Sequence[Settled] = (), request: str = "translate") -> list[Message]:
        """Earlier sentences are earlier turns, so that each prompt begins as the one before it did.

        Examples from the memory are the last turns before the sentence.
        """
        system = [self.prompt("system")]
        if query.summary:
            system.append(self.prompt("summary", summary=query.summary))
        turns = []
        for source, translation in [*context, *query.examples]:
            if translation is not None:
                turns += [self.prompt("translate", source=source), translation]
        turns.append(self.prompt(request, source=query.source))
        if query.hints:
            turns[-1] = self.prompt("terms", terms="; ".join(map(" = ".join, query.hints))) + "\n" + turns[-1]
        messages = [{"role": ("user", "assistant")[index % 2], "content": turn} for index, turn in enumerate(turns)]
        if self._has_system_role:
            return [{"role": "system", "content": "\n".join(system)}, *messages]
        return [{"role": "user", "content": "\n".join([*system, "", turns[0]])}, *messages[1:]]

    def tokens(self, messages: list[Message]) -> tuple[list[int], int]:
        """The prompt, and where its last message begins.

        The template is filled with numbers, and the contents are tokenised apart, so that a marker in a text
        stays text.
        """
        numbered = [message | {"content": f"\ue000{index}\ue000"} for index, message in enumerate(messages)]
        tokens: list[int] = []
        last = 0
        for index, part in enumerate(re.split("\ue000(\\d+)\ue000", self._render(numbered))):
            if index % 2:
                last = len(tokens)
                tokens += self.encode(messages[int(part)]["content"])
            else:
                tokens += self._tokenise(part, markers_are_text=False)["input_ids"]
        return tokens, last

    def encode(self, text: str) -> list[int]:
        return self._tokenise(text)["input_ids"]

    def token_spans(self, text: str) -> list[tuple[int, int]]:
        return self._tokenise(text, return_offsets_mapping=True)["offset_mapping"]

    def _tokenise(self, text: str, markers_are_text: bool = True, **options: bool) -> Any:
        with self._lock:
            return self.tokenizer(text, add_special_tokens=False, split_special_tokens=markers_are_text, **options)

    def decode(self, tokens: list[int]) -> str:
        with self._lock:
            return self.tokenizer.decode(tokens, skip_special_tokens=True)

    def _render(self, messages: list[Message]) -> str:
        flags = {"tokenize": False, "add_generation_prompt": True, "enable_thinking": False}
        return self.tokenizer.apply_chat_template(messages, **flags)
