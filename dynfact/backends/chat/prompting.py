"""From a query to the messages that ask for its translation, and from those to a chat model's tokens."""

import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from string import Template
from typing import Any, NamedTuple

from jinja2 import TemplateError

from dynfact.backends.protocol import Query, Settled
from dynfact.errors import DynfactError, first_line
from dynfact.languages.codes import language_name
from dynfact.text.spans import Span

Message = dict[str, str]

THOUGHT_MARKERS = {
    "<think>": "</think>",
    "[THINK]": "[/THINK]",
    "<thought>": "</thought>",
    "<seed:think>": "</seed:think>",
    "<|channel>": "<channel|>",
}
"""What opens a model's reasoning, and what closes it."""
ANY_THOUGHT_MARKER = re.compile("|".join(map(re.escape, [*THOUGHT_MARKERS, *THOUGHT_MARKERS.values()])))

_CUT = "\ufdd0"  # a noncharacter, which no text has; no token reaches across it
_SYSTEM, _REQUEST, _REPLY = (
    {"role": role, "content": f"The {role}'s probe"} for role in ("system", "user", "assistant")
)


def open_thought(prompt: str) -> str:
    """The marker with which a prompt ends by opening a thought, if it does."""
    return next((start for start in THOUGHT_MARKERS if prompt.rstrip().endswith(start)), "")


class Prompt(NamedTuple):
    text: str
    """With a cut inside each marker that a message has. Places in it do not count the cuts."""
    tokens: list[int]
    spans: list[Span]
    """Of each token."""
    request: str
    """The user's last message."""
    request_start: int
    reply_start: int

    def tokens_before(self, place: int) -> int:
        return sum(end <= place for _, end in self.spans)


class ChatTemplate:
    """All that differs between families is found out by filling the template with probes."""

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        if not tokenizer.is_fast:
            raise DynfactError(f"{tokenizer.name_or_path} has no tokenizer.json, which a chat model needs")
        source = tokenizer.get_chat_template()
        self._markers = {
            token.content: number
            for number, token in tokenizer.added_tokens_decoder.items()
            if token.content.strip() and (token.special or token.content in source)
        }
        self._marker = re.compile("|".join([*map(re.escape, self._markers), ANY_THOUGHT_MARKER.pattern]))
        try:
            asked = self._render([_REQUEST])
            answered = self._render([_REQUEST, _REPLY], add_generation_prompt=False)
            asked_again = self._render([_REQUEST, _REPLY, _REQUEST])
            if not all(_REPLY["content"] in text for text in (answered, asked_again)):
                raise TemplateError("it leaves their text out")
        except (TemplateError, TypeError) as error:
            name = tokenizer.name_or_path
            raise DynfactError(f"the chat template of {name} takes no plain messages: {first_line(error)}") from error
        try:
            self.has_system_role = _SYSTEM["content"] in self._render([_SYSTEM, _REQUEST, _REPLY, _REQUEST])
        except TemplateError:
            self.has_system_role = False
        self.thought_end = THOUGHT_MARKERS.get(open_thought(asked), "")
        """What closes the thought that the template opens in every reply, if it does."""
        self.reply_opening = self._find_reply_opening(asked, answered.partition(_REPLY["content"])[0])
        """What stands between the template's prompt and the text of a reply that has no reasoning."""
        after_replies = (text.partition(_REPLY["content"])[2].lstrip() for text in (answered, asked_again))
        found = (self._marker.match(text) for text in after_replies)
        ends = [*(self._markers.get(marker[0]) for marker in found if marker), tokenizer.eos_token_id]
        self.ends = [token for token in ends if token is not None]
        """The tokens that end a reply. The first is the one that a model is taught."""
        self.encode("")  # the first call changes the tokenizer's settings, which threads must not do at once

    def _find_reply_opening(self, asked: str, before_reply: str) -> str:
        if before_reply.startswith(asked):
            return before_reply.removeprefix(asked)
        return f"\n{self.thought_end}\n\n" if self.thought_end else ""

    def tokens(self, messages: list[Message]) -> Prompt:
        """The prompt for a reply without reasoning. If the last message is the assistant's, the reply begins so."""
        if messages[-1]["role"] == "assistant":
            return self._prompt(messages[:-1], self.reply_opening, messages[-1]["content"])
        return self._prompt(messages, self.reply_opening.rstrip(" "))  # a space belongs to the next word's token

    def thinking_tokens(self, messages: list[Message]) -> Prompt:
        """The prompt as the template leaves it."""
        return self._prompt(messages, "")

    def _prompt(self, messages: list[Message], opening: str, reply: str = "") -> Prompt:
        text = self._render([message | {"content": self._cut(message["content"])} for message in messages]) + opening
        plain, request = text.replace(_CUT, ""), messages[-1]["content"].strip()
        start, text = max(plain.rfind(request), 0), text + self._cut(reply)
        return Prompt(text, *self.tokenise(text), request, start, len(plain))

    def has_marker(self, text: str) -> bool:
        return bool(self._marker.search(text))

    def _cut(self, text: str) -> str:
        """Break the markers in a text, so that neither the template nor the tokenizer finds them."""
        return self._marker.sub(lambda marker: marker[0][0] + _CUT + marker[0][1:], text)

    def tokenise(self, text: str) -> tuple[list[int], list[Span]]:
        """Tokenise in one piece, except at cuts: SentencePiece reads a text's start as the start of a word."""
        tokens, spans, start = [], [], 0
        for number, piece in enumerate(text.split(_CUT)):
            lead = _CUT if number else ""  # takes the space that SentencePiece would put before the piece
            encoded = self.tokenizer(
                lead + piece, add_special_tokens=False, split_special_tokens=False, return_offsets_mapping=True
            )
            for token, (begin, end) in zip(encoded["input_ids"], encoded["offset_mapping"], strict=True):
                if not lead or end > len(lead):
                    tokens.append(token)
                    spans.append((start + begin - len(lead), start + end - len(lead)))
            start += len(piece)
        return tokens, spans

    def encode(self, text: str) -> list[int]:
        return self.tokenise(self._cut(text))[0]

    def decode(self, tokens: list[int], with_markers: bool = False) -> str:
        return self.tokenizer.decode(tokens, skip_special_tokens=not with_markers, clean_up_tokenization_spaces=False)

    def _render(self, messages: list[Message], add_generation_prompt: bool = True) -> str:
        return self.tokenizer.apply_chat_template(
            messages, tokenize=False, add_generation_prompt=add_generation_prompt, enable_thinking=False
        )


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
