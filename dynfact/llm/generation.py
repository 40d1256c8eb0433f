"""Greedy generation, with a key-value cache that lasts from one prompt to the next."""

from collections.abc import Callable
from inspect import signature
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache

from dynfact.decoding.backend import Watch
from dynfact.decoding.monitor import uncertainty, watched
from dynfact.llm.attention import tapping


class Generator:
    def __init__(self, model: Any, ends: set[int], embed: Callable[[list[int], bool], Tensor]) -> None:
        """`embed` is told whether the tokens begin the prompt."""
        self.model, self.ends, self._embed = model, ends, embed
        # transformers is renaming this argument.
        self._cache_name = "cache" if "cache" in signature(model.forward).parameters else "past_key_values"
        self.forget()

    def forget(self) -> None:
        self._cache: Any = DynamicCache()
        self._tokens: list[int] = []

    def _keep(self, length: int) -> None:
        if not length:
            self.forget()
        elif surplus := len(self._tokens) - length:
            self._cache.crop(-surplus)
            del self._tokens[length:]

    def _read(self, tokens: list[int]) -> Tensor:
        """1 × vocabulary: log-probabilities of the next token."""
        vectors, cache = self._embed(tokens, not self._tokens)[None], {self._cache_name: self._cache}
        logits = self.model(inputs_embeds=vectors, use_cache=True, logits_to_keep=1, **cache).logits
        self._tokens += tokens
        return logits[:, -1].float().log_softmax(-1)

    @torch.no_grad()
    def generate(
        self,
        prompt: list[int],
        reusable: int,
        limit: int,
        is_done: Callable[[list[int]], bool],
        watch: Watch | None = None,
    ) -> tuple[list[int], bool, float]:
        """The tokens, whether they reached the limit, and their highest uncertainty.

        The cache is reused for at most the first `reusable` tokens. An update leaves it as it is (AdaDPI A.1.2).
        """
        config = self.model.config.get_text_config()
        layer, heads = watched(watch or Watch(), config.num_hidden_layers, config.num_attention_heads)
        self._keep([*map(int.__eq__, self._tokens, prompt[:reusable]), False].index(False))
        unread, peak = prompt[len(self._tokens) :], 0.0
        written: list[int] = []
        try:
            with tapping(range(layer, layer + bool(watch))) as tap:
                while len(written) < limit:
                    log_probs = self._read(unread)
                    if watch and layer in tap.seen:
                        # The first token soaks up idle attention, and would make every head look focused.
                        scores = tap.scores(layer, slice(-1, None))[heads, :, 1 : len(prompt)].transpose(0, 1)
                        score = float(uncertainty(log_probs, scores, torch.ones_like(scores[:, 0], dtype=torch.bool)))
                        peak = max(peak, score)
                        if watch.pause(score):
                            self._keep(len(self._tokens) - len(unread))
                            log_probs = self._read(unread)
                    unread = [int(log_probs.argmax())]
                    if unread[0] in self.ends or is_done(written := written + unread):
                        return written, False, peak
        except BaseException:
            self.forget()  # a pass may have stopped between two layers
            raise
        return written, True, peak
