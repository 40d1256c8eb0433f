"""From a query to a model's tokens, through the prompts and its own chat template."""

import re
from functools import cache
from importlib.resources import files
from string import Template
from typing import Any

from jinja2 import TemplateError

from dynfact.decoding.backend import Query
from dynfact.documents.languages import language_name

Message = dict[str, str]


@cache
def _template(name: str) -> Template:
    return Template(files("dynfact.llm").joinpath("prompts", f"{name}.txt").read_text(encoding="utf-8").strip())


class Chat:
    def __init__(self, tokenizer: Any, pair: tuple[str, str]) -> None:
        self.tokenizer = tokenizer
        self._languages = {"source_language": language_name(pair[0]), "target_language": language_name(pair[1])}
        try:
            self._render([{"role": "system", "content": "a"}, {"role": "user", "content": "b"}])
            self._has_system_role = True
        except TemplateError:
            self._has_system_role = False

    def prompt(self, name: str, **values: str) -> str:
        return _template(name).substitute(self._languages, **values)

    def messages(self, query: Query, request: str = "translate") -> list[Message]:
        """Earlier sentences are earlier turns, so that each prompt begins as the one before it did."""
        system = [self.prompt("system"), *[self.prompt("summary", summary=query.summary)] * bool(query.summary)]
        terms = [self.prompt("terms", terms="; ".join(map(" = ".join, query.hints)))] * bool(query.hints)
        turns = [it for source, target in query.context for it in (self.prompt("translate", source=source), target)]
        turns.append("\n".join([*terms, self.prompt(request, source=query.source)]))
        messages = [{"role": ("user", "assistant")[index % 2], "content": it} for index, it in enumerate(turns)]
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
        for index, piece in enumerate(re.split("\ue000(\\d+)\ue000", self._render(numbered))):
            if index % 2:
                last = len(tokens)
                tokens += self.encode(messages[int(piece)]["content"])
            else:
                tokens += self.tokenizer.encode(piece, add_special_tokens=False)
        return tokens, last

    def encode(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)

    def decode(self, tokens: list[int]) -> str:
        return self.tokenizer.decode(tokens, skip_special_tokens=True)

    def _render(self, messages: list[Message]) -> str:
        flags = {"tokenize": False, "add_generation_prompt": True, "enable_thinking": False}
        return self.tokenizer.apply_chat_template(messages, **flags)
