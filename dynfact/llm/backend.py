"""A chat model as a back end."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from dynfact.decoding.backend import Candidate, Lesson, Progress, Query, Result, Watch
from dynfact.decoding.checks import loops, most_repeats
from dynfact.llm.attention import tapping
from dynfact.llm.chat import Chat
from dynfact.llm.generation import Generator
from dynfact.llm.replies import read_reply

DEFAULT_CONTEXT = 3


class ChatBackend:
    batch_sentences = 1

    def __init__(
        self,
        model: Any,
        tokenizer: Any,
        pair: tuple[str, str],
        context: int | None = None,
        hints: Callable[[str], tuple[tuple[str, str], ...]] = lambda source: (),
    ) -> None:
        self.network, self.pair, self.hints = model, pair, hints
        self.chat, self.context = Chat(tokenizer, pair), DEFAULT_CONTEXT if context is None else context
        self._config = model.config.get_text_config()
        self.width = model.get_input_embeddings().embedding_dim
        self.soft_prefix: Callable[[], Tensor] | None = None
        ends = model.generation_config.eos_token_id
        self._ends = [
            it for it in [tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])] if it is not None
        ]
        # Other prompts have a cache of their own, so that they do not push the document's out.
        self._translator, self._helper = (Generator(model, set(self._ends), self._embed) for _ in range(2))

    def unknown(self, text: str) -> list[tuple[int, int]]:
        """A tokenizer of bytes reads everything."""
        return []

    def adapted(
        self, documents: Sequence[Sequence[str]], names: Sequence[str], work: Callable[[slice], list[Result]]
    ) -> tuple[list[Result], list[None]]:
        return work(slice(None)), [None] * len(documents)

    def adapt_and_translate(
        self, documents: Sequence[Sequence[str]], names: Sequence[str], progress: Progress
    ) -> tuple[list[list[Candidate]], list[None]]:
        return self.translate(documents, progress), [None] * len(documents)

    def context_start(self, index: int) -> int:
        """From N to 2N − 1 sentences: a window that slid at every sentence would leave no cache to reuse."""
        return max(0, (index // self.context - 1) * self.context) if self.context else index

    def forget(self) -> None:
        self._translator.forget()
        self._helper.forget()

    def translate(self, documents: Sequence[Sequence[str]], progress: Progress) -> list[list[Candidate]]:
        found = []
        for document in documents:
            self.forget()
            history: list[tuple[str, str]] = []
            for source in document:
                context = tuple(history[self.context_start(len(history)) :])
                found += self.answer([Query(source, context, hints=self.hints(source))])
                history += [(source, found[-1][0].text)] * (not found[-1][0].flags)
                progress(1 / sum(map(len, documents)))
        return found

    def answer(self, queries: Sequence[Query], watch: Watch | None = None) -> list[list[Candidate]]:
        """A malformed reply is asked for again, more sternly and without context."""
        found = []
        for query in queries:
            first = self._reply(query, "translate", self._translator, watch)
            if first.flags and not query.prefix:
                second = self._reply(replace(query, context=(), summary=""), "insist", self._helper)
                if not second.flags:
                    first = replace(second, repairs=("retried", *second.repairs), uncertainty=first.uncertainty)
            found.append([first])
        return found

    def _reply(self, query: Query, request: str, generator: Generator, watch: Watch | None = None) -> Candidate:
        source, prefix = self.chat.encode(query.source), self.chat.encode(query.prefix)
        limit = 3 * len(source) + 24
        prompt, last = self._prompt(query, request, limit)

        def is_done(tokens: list[int]) -> bool:
            line, _, rest = self.chat.decode(tokens).strip().partition("\n")
            return bool(rest.strip() and not line.rstrip().endswith(":")) or most_repeats(tokens[-96:]) >= 8 + len(
                source
            )

        tokens, cut_off, peak = generator.generate(prompt + prefix, last, limit, is_done, watch)
        candidate = read_reply(self.chat.decode(prefix + tokens), query, self.pair)
        flags = (*candidate.flags, *["cut-off"] * cut_off, *["loop"] * loops(source, tokens))
        return replace(candidate, flags=flags, uncertainty=peak)

    def _prompt(self, query: Query, request: str, room: int) -> tuple[list[int], int]:
        """Context gives way until the reply fits."""
        prompt, last = self.chat.tokens(self.chat.messages(query, request))
        if query.context and len(prompt) + room > self._config.max_position_embeddings:
            return self._prompt(replace(query, context=query.context[1:]), request, room)
        return prompt, last

    def ask(self, prompt: str, limit: int, **values: str) -> str:
        tokens, last = self.chat.tokens([{"role": "user", "content": self.chat.prompt(prompt, **values)}])
        if len(tokens) + limit > self._config.max_position_embeddings:
            return ""
        return self.chat.decode(self._helper.generate(tokens, last, limit, lambda written: False)[0]).strip()

    def _embed(self, tokens: list[int], begins: bool = True) -> Tensor:
        """tokens × width. The latent memory follows the first token, as offsets from it."""
        vectors = self.network.get_input_embeddings()(torch.tensor(tokens, device=self.network.device))
        if begins and self.soft_prefix:
            return torch.cat([vectors[:1], vectors[:1] + self.soft_prefix().to(vectors.dtype), vectors[1:]])
        return vectors

    def losses(self, lessons: Sequence[Lesson]) -> Tensor:
        losses = []
        for query, text in lessons:
            target = [*self.chat.encode(text), self._ends[0]]
            vectors = self._embed(self._prompt(query, "translate", len(target))[0] + target[:-1])[None]
            logits = self.network(inputs_embeds=vectors, use_cache=False, logits_to_keep=len(target)).logits[0]
            losses.append(F.cross_entropy(logits.float(), torch.tensor(target, device=logits.device), reduction="sum"))
        return torch.stack(losses)

    @torch.no_grad()
    def align(self, source: str, target: str) -> np.ndarray:
        """By the middle layers' attention to the source, from the token before each of the translation's."""
        content = self.chat.prompt("translate", source=source)
        prompt, last = self.chat.tokens([{"role": "user", "content": content}])
        at = content.rindex(source)
        source_spread, target_spread = self._spread(content)[at : at + len(source)], self._spread(target)
        layers = self._config.num_hidden_layers
        with tapping(range(layers // 3, 2 * layers // 3 + 1)) as tap:
            self.network(inputs_embeds=self._embed(prompt + self.chat.encode(target), False)[None], logits_to_keep=1)
        keys, inside = slice(last, last + source_spread.shape[1]), torch.tensor(source_spread.any(0))
        weights = torch.zeros(target_spread.shape[1], source_spread.shape[1])
        for layer in tap.seen:
            attention = tap.scores(layer, slice(len(prompt) - 1, -1))[..., : len(prompt)].softmax(-1)[..., keys].cpu()
            weights += (attention * inside).square().sum(0)  # squared, so that the focused heads decide
        spread = target_spread @ weights.numpy() @ (source_spread / source_spread.sum(0).clip(min=1)).T
        return spread / spread.sum(1, keepdims=True).clip(min=1e-9)

    def _spread(self, text: str) -> np.ndarray:
        """characters × tokens, 1 where a character is in a token."""
        flags = {"add_special_tokens": False, "split_special_tokens": True, "return_offsets_mapping": True}
        spans = np.array(self.chat.tokenizer(text, **flags)["offset_mapping"]).reshape(-1, 2)
        places = np.arange(len(text))[:, None]
        return ((spans[:, 0] <= places) & (places < spans[:, 1])).astype(np.float32)
