"""Greedy generation, with a key-value cache that lasts from one prompt to the next."""

from collections.abc import Callable
from inspect import signature
from os.path import commonprefix
from typing import Any

import torch
from torch import Tensor

from dynfact.backends.chat.attention_tap import tapping
from dynfact.decoding.monitor import Watch, uncertainty
from dynfact.models.lora import Lora


def embed(network: Any, tokens: list[int], lora: Lora | None = None) -> Tensor:
    """tokens × width. The latent memory of `lora` follows the first token, as offsets from it."""
    vectors = network.get_input_embeddings()(torch.tensor(tokens, device=network.device))
    if lora and lora.has_latents:
        return torch.cat([vectors[:1], vectors[:1] + lora.latents().to(vectors.dtype), vectors[1:]])
    return vectors


class Generator:
    def __init__(self, model: Any, ends: set[int], lora: Lora | None = None) -> None:
        self.model, self.ends, self._lora = model, ends, lora
        # transformers is renaming this argument.
        self._cache_name = "cache" if "cache" in signature(model.forward).parameters else "past_key_values"
        self._forget()

    def _forget(self) -> None:
        from transformers import DynamicCache  # slow to import, and only a chat model needs it

        self._cache: Any = DynamicCache()
        self._tokens: list[int] = []
        self._resets = self._lora.resets if self._lora else 0

    def _keep(self, length: int) -> None:
        if not length:
            self._forget()
        elif surplus := len(self._tokens) - length:
            self._cache.crop(-surplus)
            del self._tokens[length:]

    def _read(self, tokens: list[int]) -> Tensor:
        """1 × vocabulary: log-probabilities of the next token."""
        vectors = embed(self.model, tokens, None if self._tokens else self._lora)[None]
        cache = {self._cache_name: self._cache}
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
        layer, heads = (watch or Watch()).layer_and_heads(config.num_hidden_layers, config.num_attention_heads)
        if self._lora and self._lora.resets != self._resets:
            self._forget()
        self._keep(len(commonprefix([self._tokens, prompt[:reusable]])))  # noqa: RUF071
        unread, peak = prompt[len(self._tokens) :], 0.0
        written: list[int] = []
        try:
            with tapping(range(layer, layer + 1) if watch else range(0)) as tap:
                while len(written) < limit:
                    log_probs = self._read(unread)
                    if watch and layer in tap.seen:
                        # The first token soaks up idle attention, and would make every head look focused.
                        scores = tap.scores(layer, slice(-1, None))[heads, :, 1 : len(prompt)].transpose(0, 1)
                        score = float(uncertainty(log_probs, scores, torch.ones_like(scores[:, 0], dtype=torch.bool)))
                        peak = max(peak, score)
                        if watch.pause and watch.pause(score):
                            self._keep(len(self._tokens) - len(unread))
                            log_probs = self._read(unread)
                    unread = [int(log_probs.argmax())]
                    if unread[0] in self.ends or is_done(written := written + unread):
                        return written, False, peak
        except BaseException:
            self._forget()  # a pass may have stopped between two layers
            raise
        return written, True, peak
