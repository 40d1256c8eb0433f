"""Giving a chat model tokens, with caches that last from one prompt to the next."""

from collections.abc import Sequence
from copy import deepcopy
from os.path import commonprefix
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dynfact.errors import DynfactError
from dynfact.models.lora import Lora
from dynfact.models.ragged import send


def run(network: Any, tokens: list[int], lora: Lora | None = None, **options: Any) -> Any:
    """One pass. The latent memory of `lora` follows the first token, as offsets from that token's vector.

    The network is given token ids and not vectors, since some families look up more than one vector for each.
    """
    if not (lora and lora.has_latents):
        return network(send([tokens], network.device), **options)
    latents = lora.latents()

    def add_latents(_: nn.Module, __: object, vectors: Tensor) -> Tensor:
        return vectors + F.pad(latents, (0, 0, 1, len(tokens) - 1)).to(vectors.dtype)

    with network.get_input_embeddings().register_forward_hook(add_latents):  # on the document's own light copy
        return run(network, tokens[:1] * len(latents) + tokens, **options)


class Reader:
    """The tokens that a network has read, in whichever of transformers' caches it makes for itself."""

    def __init__(self, network: Any, lora: Lora | None = None) -> None:
        self.network, self._lora = network, lora
        # Given several tokens, transformers starts a Mamba 1 layer from nothing, and not from its cached state.
        self._can_go_on = not any(hasattr(module, "dt_proj") for module in network.modules())
        self.forget()

    def forget(self) -> None:
        self.tokens: list[int] = []
        self.cache: Any = None
        self._pass_start = 0
        self._saved: tuple[int, Any] = 0, None
        self._resets = self._lora.resets if self._lora else 0

    def read(self, tokens: list[int], rows: int = 1) -> Tensor:
        """rows × vocabulary: the log-probabilities of what follows each of the last tokens."""
        lora = None if self.tokens else self._lora
        output = run(self.network, tokens, lora, cache=self.cache, use_cache=True, logits_to_keep=rows)
        self.cache = output.get("cache")
        if not hasattr(self.cache, "layers"):
            family = self.network.config.model_type
            raise DynfactError(f"{family} models are not supported: they keep their state outside transformers' cache")
        self._pass_start = len(self.tokens)
        self.tokens += tokens
        return output.logits[0, -rows:].float().log_softmax(-1)

    def read_again(self) -> Tensor:
        """Repeat the latest pass, with the weights as they are now."""
        tokens = list(self.tokens)
        self.keep_start_of(tokens[: self._pass_start])
        return self.read(tokens[len(self.tokens) :])

    def in_common(self, tokens: list[int]) -> int:
        return len(commonprefix([self.tokens, tokens]))  # noqa: RUF071

    def keep_start_of(self, tokens: list[int]) -> None:
        """Go back to the last token that agrees with these. An update leaves the cache as it is (AdaDPI A.1.2)."""
        length = self.in_common(tokens)
        if not (length and self._can_go_on) or (self._lora and self._lora.resets != self._resets):
            self.forget()
        elif length < len(self.tokens):
            self._go_back_to(length)

    def _go_back_to(self, length: int) -> None:
        from transformers.cache_utils import DynamicLayer  # slow to import, and only a chat model needs it

        if all(type(layer) is DynamicLayer for layer in self.cache.layers):
            self.cache.crop(length - len(self.tokens))
            del self.tokens[length:]
            return
        # A recurrent state or a sliding window cannot give tokens back. So read on from a copy of an earlier
        # cache, and save this one, since the next prompt is likely to agree at least this far.
        start, self.cache = self._saved if self._saved[0] <= length else (0, None)
        self.tokens, unread = self.tokens[:start], self.tokens[start:length]
        if unread:
            self.read(unread)
        self._saved = length, deepcopy(self.cache)


class Rows:
    """Readers that read a token each in one pass. Each has its cache again once it leaves."""

    def __init__(self, readers: Sequence[Reader]) -> None:
        from dynfact.backends.chat.joined_cache import join, set_length  # it imports transformers

        self.readers, self._cache = list(readers), None
        self._width = max(len(reader.tokens) for reader in readers)
        if len(readers) > 1:
            self._cache = join([reader.cache for reader in readers])
            set_length(self._cache, self._width)

    def read(self, tokens: list[int]) -> Tensor:
        """rows × vocabulary: the log-probabilities of what follows each row's token."""
        if self._cache is None:
            return self.readers[0].read(tokens)
        network, lengths = self.readers[0].network, [len(reader.tokens) for reader in self.readers]
        ids, places = send([tokens, lengths], network.device)[:, :, None]
        is_real = None  # only keys are padded, and a model that has none may take the mask for that of the new tokens
        if any(getattr(layer, "keys", None) is not None for layer in self._cache.layers):
            is_real = torch.arange(self._width + 1, device=network.device) >= self._width - places
        output = network(ids, attention_mask=is_real, position_ids=places, cache=self._cache, use_cache=True)
        self._width += 1
        for reader, token in zip(self.readers, tokens, strict=True):
            reader.tokens.append(token)
        return output.logits[:, -1].float().log_softmax(-1)

    def leave(self, reader: Reader) -> None:
        """The last row takes its place."""
        from dynfact.backends.chat.joined_cache import take_row

        row = self.readers.index(reader)
        if self._cache is not None:
            reader.cache = take_row(self._cache, row, len(reader.tokens))
        self.readers[row] = self.readers[-1]
        self.readers.pop()
