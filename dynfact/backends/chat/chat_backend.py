"""A chat model as a back end."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from dynfact.backends.chat.alignment import align
from dynfact.backends.chat.generation import Generator, Written
from dynfact.backends.chat.prompting import Chat
from dynfact.backends.chat.reader import run
from dynfact.backends.chat.replies import read_reply
from dynfact.backends.chat.speaker import Speaker
from dynfact.backends.chat.template import Prompt
from dynfact.backends.protocol import Candidate, Lesson, Passage, Query, Settled
from dynfact.decoding.faults import loops, most_repeats
from dynfact.decoding.monitor import Watch
from dynfact.decoding.search_settings import Progress, no_progress
from dynfact.models.copies import light_copy
from dynfact.models.lora import Lora

DEFAULT_CONTEXT = 3


class ChatBackend:
    """It keeps key-value caches from one sentence to the next, so each document takes its own, by `for_document`."""

    drafts_together = False
    batch_sentences = 1

    def __init__(self, network: Any, chat: Chat, context: int | None = None, lora: Lora | None = None) -> None:
        self.network, self.chat, self._lora = network, chat, lora
        self.context = DEFAULT_CONTEXT if context is None else context
        self.width = network.get_input_embeddings().embedding_dim
        # A model that is recurrent throughout has no limit.
        self._positions = getattr(network.config.get_text_config(), "max_position_embeddings", sys.maxsize)
        listed = network.generation_config.eos_token_id
        ends = {*chat.ends, *(listed if isinstance(listed, list) else [listed])}
        # Other prompts have a cache of their own, so that they do not push the document's out.
        self._translator = Speaker(Generator(network, ends, lora), chat, self._positions)
        self._helper = Speaker(Generator(network, ends, lora), chat, self._positions)

    def for_document(self, lora: Lora | None = None) -> "ChatBackend":
        network = light_copy(self.network)
        if lora:
            lora.attach_to(network)
        return ChatBackend(network, self.chat, self.context, lora)

    def unreadable(self, text: str) -> list[tuple[int, int]]:
        """A tokenizer of bytes reads everything."""
        return []

    def context_start(self, index: int) -> int:
        """From N to 2N − 1 sentences: a window that slid at every sentence would leave no cache to reuse."""
        return max(0, (index // self.context - 1) * self.context) if self.context else index

    def reads_translations(self, source: str) -> bool:
        return True

    def draft(
        self, passages: Sequence[Passage], watch: Watch | None = None, progress: Progress = no_progress
    ) -> list[list[Candidate]]:
        found = []
        for passage in passages:
            context: list[Settled] = []
            for sentence in passage:
                if isinstance(sentence, Query):
                    found.append([self._translate(sentence, context, watch)])
                else:
                    context.append(sentence)
            progress(1 / len(passages))
        return found

    def _translate(self, query: Query, context: Sequence[Settled], watch: Watch | None) -> Candidate:
        """A malformed reply is asked for again, more sternly and without context.

        A model that always thinks may do so only then, since it takes many times as long.
        """
        limit = 3 * len(self.chat.encode(query.source)) + 24
        first = self._reply(query, context, self._prompt(query, context, limit), limit, self._translator, watch)
        if not first.flags or query.prefix:
            return first
        thinks = bool(self.chat.thought_end)
        messages = self.chat.messages(replace(query, summary="", examples=()), (), "insist")
        prompt = self.chat.thinking_tokens(messages) if thinks else self.chat.tokens(messages)
        second = self._reply(query, (), prompt, limit, self._helper)
        if second.flags and not thinks:  # the first reply of one that thinks may be reasoning
            return first
        return replace(second, repairs=("retried", *second.repairs), uncertainty=first.uncertainty)

    def _reply(
        self,
        query: Query,
        context: Sequence[Settled],
        prompt: Prompt,
        limit: int,
        speaker: Speaker,
        watch: Watch | None = None,
    ) -> Candidate:
        source = self.chat.encode(query.source)

        def is_done(tokens: list[int]) -> bool:
            line, _, rest = self.chat.decode(tokens).strip().partition("\n")
            has_second_line = bool(rest.strip()) and not line.rstrip().endswith(":")
            return has_second_line or most_repeats(tokens[-96:]) >= 8 + len(source)

        written = speaker.reply(prompt, limit, is_done, watch)
        candidate = read_reply(self.chat.decode(written.tokens), query, context, self.chat.pair)
        flags = list(candidate.flags)
        if written.cut_off:
            flags.append("cut-off")
        if loops(source, written.tokens):
            flags.append("loop")
        log_probs = tuple(written.log_probs[self._tokens_before(candidate.text, written) :])
        return replace(candidate, flags=tuple(flags), uncertainty=written.uncertainty, log_probs=log_probs)

    def _tokens_before(self, translation: str, written: Written) -> int:
        """How many are of a preamble, or of blank lines."""
        start, count = self.chat.decode(written.tokens).rfind(translation), 0
        while count < len(written.tokens) and len(self.chat.decode(written.tokens[: count + 1])) <= start:
            count += 1
        return count

    def _prompt(self, query: Query, context: Sequence[Settled], room: int) -> Prompt:
        """Context, and then examples, give way until the reply fits."""
        prompt = self.chat.tokens(self.chat.messages(query, context))
        is_too_long = len(prompt.tokens) + room > self._positions
        if is_too_long and context:
            return self._prompt(query, context[1:], room)
        if is_too_long and query.examples:
            return self._prompt(replace(query, examples=query.examples[1:]), context, room)
        return prompt

    def ask(self, prompt: str, limit: int, **values: str) -> str:
        """The reply, of at most `limit` tokens, to the prompt of that name."""
        asked = self.chat.tokens([{"role": "user", "content": self.chat.prompt(prompt, **values)}])
        if len(asked.tokens) + limit > self._positions:
            return ""
        return self.chat.decode(self._helper.reply(asked, limit, lambda written: False).tokens).strip()

    def losses(self, lessons: Sequence[Lesson]) -> Tensor:
        losses = []
        for query, translation, context in lessons:
            prompt = self._prompt(replace(query, prefix=translation), context, 1)
            target = [*prompt.tokens[prompt.tokens_before(prompt.reply_start) :], self.chat.ends[0]]
            output = run(self.network, prompt.tokens, self._lora, use_cache=False, logits_to_keep=len(target))
            logits = output.logits[0, -len(target) :].float()
            losses.append(F.cross_entropy(logits, torch.tensor(target, device=logits.device), reduction="sum"))
        return torch.stack(losses)

    def align(self, source: str, target: str) -> np.ndarray:
        return align(self.network, self.chat, source, target)
