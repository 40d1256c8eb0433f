"""One pass over parts of several documents, which gives each part's loss under its own weights and dropout."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dynfact.adaptation.denoising.reconstruction import (
    Pieces,
    adapter_encoders,
    as_batch,
    encode_for_adapter,
    logits_from_source,
    targets_of,
)
from dynfact.adaptation.denoising.settings import Denoising
from dynfact.decoding.forcing import forced_logits, with_end_markers
from dynfact.models.context.base import DocumentModel
from dynfact.models.context.stacked import Owners, StackedModel, can_stack
from dynfact.models.copies import light_copy, with_weights
from dynfact.models.ragged import Ragged, send


class Part(NamedTuple):
    """Some pieces of one copy of a document. Where a copy is cut into parts depends on nothing but that copy."""

    document: int
    seed: int
    """Decides its dropout."""
    pieces: Pieces

    @property
    def size(self) -> int:
        return sum(len(example.source) for example in chain(*self.pieces))

    @property
    def rows(self) -> int:
        return sum(map(len, self.pieces))

    @property
    def predictions(self) -> int:
        return sum(len(target) + 1 for target in targets_of(self.pieces))


class Losses:
    """Each part has its own values for the weights `names`. It holds a pass's state, so it is for one thread."""

    def __init__(self, model: DocumentModel, names: Collection[str], settings: Denoising, noisy: bool) -> None:
        self._translates = settings.task == "translation"
        frozen = {name: weight.detach() for name, weight in model.named_parameters() if weight.requires_grad}
        self._model = light_copy(model, frozen).eval()
        self._stacked = None
        if not self._translates:
            self._model = adapter_encoders(self._model)
            if can_stack(model, wholly=False):
                self._stacked = StackedModel(self._model, names)
                self._model = self._stacked.model
        self._noise, self._predictions = _Noise(settings.dropout, settings.seed), Owners()
        for path, module in list(self._model.named_modules()) if noisy and settings.dropout else ():
            if isinstance(module, nn.Dropout):
                self._model.set_submodule(path, _Dropout(partial(self._noise.mask, self._owners(path))))

    def _owners(self, path: str) -> Owners | None:
        """Of the tokens that a module reads, or None if it reads one part at a time."""
        if path.startswith("adapter."):
            return self._predictions
        return self._stacked.owners(path) if self._stacked and path.startswith(self._stacked.part) else None

    def __call__(self, parts: Sequence[Part], weights: Mapping[str, Tensor]) -> Tensor:
        """Return each part's cross-entropy, summed over its predictions. Each of `weights` is parts × its shape."""
        pieces, rows = [piece for part in parts for piece in part.pieces], [part.rows for part in parts]
        targets = targets_of(pieces)
        self._predictions.assign(rows, [len(target) + 1 for target in targets], self._model.device)
        if self._translates:
            turns = self._in_turn(parts, weights)
            logits = torch.cat([forced_logits(own, as_batch(some), targets_of(some)) for own, some in turns])
        else:
            source = self._encode(parts, weights)
            self._noise.start([part.seed + 1 for part in parts])
            logits = logits_from_source(self._model, source, pieces)
        losses = F.cross_entropy(logits.float(), with_end_markers(self._model, targets), reduction="none")
        return self._predictions.by_document(losses).sum(1)

    def _encode(self, parts: Sequence[Part], weights: Mapping[str, Tensor]) -> Ragged:
        states = None
        self._noise.start([part.seed for part in parts])
        if self._stacked:
            model = self._stacked.using(weights, [part.rows for part in parts])
            pieces = [piece for part in parts for piece in part.pieces]
            if can_stack(model):
                return encode_for_adapter(model, pieces)
            states = iter(model.encode_sentences(as_batch(pieces).sentences).split())
            weights = {name: stack for name, stack in weights.items() if not name.startswith(self._stacked.part)}
        sources = []
        for model, some in self._in_turn(parts, weights, self._noise.calls):
            if states:  # the sentence encoder's work is done
                vars(model)["encode_sentences"] = lambda own: Ragged.join(list(islice(states, len(own))))
            sources.append(encode_for_adapter(model, some))
        return sources[0] if len(sources) == 1 else Ragged.join([row for own in sources for row in own.split()])

    def _in_turn(
        self, parts: Sequence[Part], weights: Mapping[str, Tensor], calls: int = 0
    ) -> Iterator[tuple[DocumentModel, Pieces]]:
        """Each part's own model, which is to be used before the next is taken, and its pieces."""
        for part, *own in zip(parts, *(stack.unbind() for stack in weights.values()), strict=True):
            self._noise.start([part.seed], calls)
            yield with_weights(self._model, dict(zip(weights, own, strict=True))), part.pieces


# Dropout that depends only on a part's seed, whatever shares its pass and on any device. A generator for each part
# would take a launch for each part in every layer. So each token's mask is a stretch of one long random sequence.

_STARTS = 2**18
_TOKEN_STRIDE, _CALL_STRIDE = 162_013, 108_583  # odd, and far from any simple fraction of the starts


@lru_cache(maxsize=4)
def _long_mask(rate: float, seed: int, device: torch.device, dtype: torch.dtype) -> Tensor:
    is_kept = np.random.default_rng(abs(seed)).random(3 * _STARTS, dtype=np.float32) >= rate
    return send(torch.from_numpy(is_kept) / (1 - rate), device, dtype)


class _Noise:
    def __init__(self, rate: float, seed: int) -> None:
        self._long_mask = partial(_long_mask, rate, seed)
        self.start([])

    def start(self, seeds: Sequence[int], calls: int = 0) -> None:
        """What follows reads the tokens of the parts that have these seeds, and have had so many masks already."""
        self._seeds, self.calls = [seed % _STARTS for seed in seeds], calls
        self._starts: dict[tuple[int, ...], Tensor] = {}

    def mask(self, owners: Owners | None, states: Tensor) -> Tensor:
        """Return factors of the shape of `states`. Without `owners`, all the states belong to one part."""
        sizes = tuple(owners.sizes) if owners else (states.shape[:-1].numel(),)
        if sizes not in self._starts:
            starts = [seed + _TOKEN_STRIDE * np.arange(size) for seed, size in zip(self._seeds, sizes, strict=True)]
            self._starts[sizes] = send(torch.from_numpy(np.concatenate(starts) % _STARTS), states.device)
        self.calls += 1
        shifted = self._long_mask(states.device, states.dtype)[self.calls * _CALL_STRIDE % _STARTS :]
        return shifted.unfold(0, states.shape[-1], 1)[self._starts[sizes]].view(states.shape)


class _Dropout(nn.Module):
    def __init__(self, mask: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self._mask = mask

    def forward(self, input: Tensor) -> Tensor:
        return input * self._mask(input) if self.training else input
