"""Greedy generation, with AdaDPI's monitor."""

from collections.abc import Callable, Collection
from contextlib import nullcontext
from typing import Any, NamedTuple

import torch
from torch import Tensor

from dynfact.backends.chat.attention_tap import Tap, tapping
from dynfact.backends.chat.reader import Reader
from dynfact.decoding.monitor import Watch, uncertainty
from dynfact.errors import DynfactError
from dynfact.models.lora import Lora

IsDone = Callable[[list[int]], bool]


class Written(NamedTuple):
    tokens: list[int]
    log_probs: list[float]
    """Of each token, and then of the end marker if there was one."""
    cut_off: bool
    uncertainty: float
    """The highest that a `Watch` saw."""


class Generator:
    def __init__(self, network: Any, ends: Collection[int], lora: Lora | None = None) -> None:
        self._config, self._ends = network.config.get_text_config(), ends
        self._reader = Reader(network, lora)

    @torch.no_grad()
    def generate(
        self, prompt: list[int], reusable: int, limit: int, is_done: IsDone, watch: Watch | None = None, given: int = 0
    ) -> Written:
        """At most `limit` new tokens. The prompt's last `given` tokens count as the first that were written.

        The cache is reused for at most the first `reusable` tokens.
        """
        try:
            self._reader.keep_start_of(prompt[:reusable])
            with tapping() if watch else nullcontext(Tap()) as tap:
                return self._write(prompt, limit, is_done, watch, tap, given)
        except BaseException:
            self._reader.forget()  # a pass may have stopped between two layers
            raise

    def _write(
        self, prompt: list[int], limit: int, is_done: IsDone, watch: Watch | None, tap: Tap, given: int
    ) -> Written:
        reader, peak = self._reader, 0.0
        unread, tokens = prompt[len(reader.tokens) :], prompt[len(prompt) - given :]
        rows = reader.read(unread, given + 1)
        log_probs = rows[range(given), tokens].tolist()
        for step in range(limit):
            following = (reader.read(unread) if step else rows)[-1]
            if watch:
                score = self._uncertainty(following, watch, tap, len(tokens))
                peak = max(peak, score)
                if watch.pause and watch.pause(score):
                    reader.keep_start_of(reader.tokens[: -len(unread)])
                    following = reader.read((prompt + tokens[given:])[len(reader.tokens) :])[-1]
            best = following.max(0)
            unread = [int(best.indices)]
            log_probs.append(float(best.values))
            if unread[0] in self._ends or is_done(tokens := tokens + unread):
                return Written(tokens, log_probs, False, peak)
        return Written(tokens, log_probs, True, peak)

    def _uncertainty(self, log_probs: Tensor, watch: Watch, tap: Tap, written: int) -> float:
        """By the attention to the prompt. Where none can be seen, the words' entropy decides alone."""
        scores = log_probs.new_zeros(1, 2)  # heads × keys
        if tap.seen:
            layer, heads = watch.layer_and_heads(self._config.num_hidden_layers, tap.heads)
            if watch.layer is not None and layer not in tap.seen:
                raise DynfactError(f"layer {layer} has no attention: choose from {', '.join(map(str, tap.seen))}")
            seen = tap.scores(tap.nearest(layer), slice(-1, None))[heads, 0]
            # The first token soaks up idle attention, and would make every head look focused.
            if (end := seen.shape[1] - written) > 2:
                scores = seen[:, 1:end]
        return float(uncertainty(log_probs[None], scores[None], torch.ones_like(scores[:1], dtype=torch.bool)))
