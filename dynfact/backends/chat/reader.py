"""Giving a chat model tokens, with a cache that lasts from one prompt to the next."""

from copy import deepcopy
from os.path import commonprefix
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dynfact.errors import DynfactError
from dynfact.models.lora import Lora


def run(network: Any, tokens: list[int], lora: Lora | None = None, **options: Any) -> Any:
    """One pass. The latent memory of `lora` follows the first token, as offsets from that token's vector.

    The network is given token ids and not vectors, since some families look up more than one vector for each.
    """
    if not (lora and lora.has_latents):
        return network(torch.tensor([tokens], device=network.device), **options)
    latents = lora.latents()

    def add_latents(_: nn.Module, __: object, vectors: Tensor) -> Tensor:
        return vectors + F.pad(latents, (0, 0, 1, len(tokens) - 1)).to(vectors.dtype)

    with network.get_input_embeddings().register_forward_hook(add_latents):  # on the document's own light copy
        return run(network, tokens[:1] * len(latents) + tokens, **options)


class Reader:
    """The tokens that a network has read, in whichever of transformers' caches it makes for itself."""

    def __init__(self, network: Any, lora: Lora | None = None) -> None:
        self._network, self._lora = network, lora
        # Given several tokens, transformers starts a Mamba 1 layer from nothing, and not from its cached state.
        self._can_go_on = not any(hasattr(module, "dt_proj") for module in network.modules())
        self.forget()

    def forget(self) -> None:
        self.tokens: list[int] = []
        self._cache: Any = None
        self._saved: tuple[int, Any] = 0, None
        self._resets = self._lora.resets if self._lora else 0

    def read(self, tokens: list[int], rows: int = 1) -> Tensor:
        """rows × vocabulary: the log-probabilities of what follows each of the last tokens."""
        lora = None if self.tokens else self._lora
        output = run(self._network, tokens, lora, cache=self._cache, use_cache=True, logits_to_keep=rows)
        self._cache = output.get("cache")
        if not hasattr(self._cache, "layers"):
            family = self._network.config.model_type
            raise DynfactError(f"{family} models are not supported: they keep their state outside transformers' cache")
        self.tokens += tokens
        return output.logits[0, -rows:].float().log_softmax(-1)

    def keep_start_of(self, tokens: list[int]) -> None:
        """Go back to the last token that agrees with these. An update leaves the cache as it is (AdaDPI A.1.2)."""
        length = len(commonprefix([self.tokens, tokens]))  # noqa: RUF071
        if not (length and self._can_go_on) or (self._lora and self._lora.resets != self._resets):
            self.forget()
        elif length < len(self.tokens):
            self._go_back_to(length)

    def _go_back_to(self, length: int) -> None:
        from transformers.cache_utils import DynamicLayer  # slow to import, and only a chat model needs it

        if all(type(layer) is DynamicLayer for layer in self._cache.layers):
            self._cache.crop(length - len(self.tokens))
            del self.tokens[length:]
            return
        # A recurrent state or a sliding window cannot give tokens back. So read on from a copy of an earlier
        # cache, and save this one, since the next prompt is likely to agree at least this far.
        start, self._cache = self._saved if self._saved[0] <= length else (0, None)
        self.tokens, unread = self.tokens[:start], self.tokens[start:length]
        if unread:
            self.read(unread)
        self._saved = length, deepcopy(self._cache)
