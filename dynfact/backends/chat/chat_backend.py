"""A chat model as a back end."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from dynfact.backends.chat.attention_tap import tapping
from dynfact.backends.chat.generation import Generator, embed
from dynfact.backends.chat.prompting import Chat
from dynfact.backends.chat.replies import read_reply
from dynfact.backends.protocol import Candidate, Lesson, Passage, Query, Settled
from dynfact.decoding.attention_alignment import by_character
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
        self._config = network.config.get_text_config()
        listed = network.generation_config.eos_token_id
        ends = [chat.tokenizer.eos_token_id, *(listed if isinstance(listed, list) else [listed])]
        self._ends = [token for token in ends if token is not None]
        # Other prompts have a cache of their own, so that they do not push the document's out.
        self._translator = Generator(network, set(self._ends), lora)
        self._helper = Generator(network, set(self._ends), lora)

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
        """A malformed reply is asked for again, more sternly and without context."""
        first = self._reply(query, context, "translate", self._translator, watch)
        if not first.flags or query.prefix:
            return first
        second = self._reply(replace(query, summary="", examples=()), (), "insist", self._helper)
        if second.flags:
            return first
        return replace(second, repairs=("retried", *second.repairs), uncertainty=first.uncertainty)

    def _reply(
        self, query: Query, context: Sequence[Settled], request: str, generator: Generator, watch: Watch | None = None
    ) -> Candidate:
        source, prefix = self.chat.encode(query.source), self.chat.encode(query.prefix)
        limit = 3 * len(source) + 24
        prompt, last_message = self._prompt(query, context, request, limit)

        def is_done(tokens: list[int]) -> bool:
            line, _, rest = self.chat.decode(tokens).strip().partition("\n")
            has_second_line = bool(rest.strip()) and not line.rstrip().endswith(":")
            return has_second_line or most_repeats(tokens[-96:]) >= 8 + len(source)

        tokens, cut_off, peak = generator.generate(prompt + prefix, last_message, limit, is_done, watch)
        candidate = read_reply(self.chat.decode(prefix + tokens), query, context, self.chat.pair)
        flags = list(candidate.flags)
        if cut_off:
            flags.append("cut-off")
        if loops(source, tokens):
            flags.append("loop")
        return replace(candidate, flags=tuple(flags), uncertainty=peak)

    def _prompt(self, query: Query, context: Sequence[Settled], request: str, room: int) -> tuple[list[int], int]:
        """Context, and then examples, give way until the reply fits."""
        prompt, last_message = self.chat.tokens(self.chat.messages(query, context, request))
        is_too_long = len(prompt) + room > self._config.max_position_embeddings
        if is_too_long and context:
            return self._prompt(query, context[1:], request, room)
        if is_too_long and query.examples:
            return self._prompt(replace(query, examples=query.examples[1:]), context, request, room)
        return prompt, last_message

    def ask(self, prompt: str, limit: int, **values: str) -> str:
        """The reply, of at most `limit` tokens, to the prompt of that name."""
        tokens, last_message = self.chat.tokens([{"role": "user", "content": self.chat.prompt(prompt, **values)}])
        if len(tokens) + limit > self._config.max_position_embeddings:
            return ""
        return self.chat.decode(self._helper.generate(tokens, last_message, limit, lambda written: False)[0]).strip()

    def losses(self, lessons: Sequence[Lesson]) -> Tensor:
        losses = []
        for query, translation, context in lessons:
            target = [*self.chat.encode(translation), self._ends[0]]
            prompt, _ = self._prompt(query, context, "translate", len(target))
            vectors = embed(self.network, prompt + target[:-1], self._lora)[None]
            logits = self.network(inputs_embeds=vectors, use_cache=False, logits_to_keep=len(target)).logits[0]
            losses.append(F.cross_entropy(logits.float(), torch.tensor(target, device=logits.device), reduction="sum"))
        return torch.stack(losses)

    @torch.no_grad()
    def align(self, source: str, target: str) -> np.ndarray:
        """By the middle layers' attention to the source, from the token before each of the translation's."""
        content = self.chat.prompt("translate", source=source)
        prompt, last_message = self.chat.tokens([{"role": "user", "content": content}])
        start = content.rindex(source)
        source_spread, target_spread = self._spread(content)[start : start + len(source)], self._spread(target)
        layers = self._config.num_hidden_layers
        with tapping(range(layers // 3, 2 * layers // 3 + 1)) as tap:
            self.network(inputs_embeds=embed(self.network, prompt + self.chat.encode(target))[None], logits_to_keep=1)
        keys, in_source = slice(last_message, last_message + source_spread.shape[1]), torch.tensor(source_spread.any(0))
        weights = torch.zeros(target_spread.shape[1], source_spread.shape[1])
        for layer in tap.seen:
            attention = tap.scores(layer, slice(len(prompt) - 1, -1))[..., : len(prompt)].softmax(-1)[..., keys].cpu()
            weights += (attention * in_source).square().sum(0)  # squared, so that the focused heads decide
        return by_character(weights.numpy(), source_spread, target_spread)

    def _spread(self, text: str) -> np.ndarray:
        """characters × tokens, 1 where a character is in a token."""
        spans = np.array(self.chat.token_spans(text)).reshape(-1, 2)
        places = np.arange(len(text))[:, None]
        return ((spans[:, 0] <= places) & (places < spans[:, 1])).astype(np.float32)
