"""What a decoder keeps from one step to the next."""

from collections.abc import Hashable
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor

from dynfact.models.attention import Memory
from dynfact.models.ragged import Ragged

ALIGNMENT = 8  # a GPU's products are faster when each length is a multiple of this


class Past:
    """The keys and values of the tokens that have been read.

    Each sentence has a row of slots, which its hypotheses share. A token stays in its slot when hypotheses are
    reordered or die, and each hypothesis marks the slots of its own ancestors. Between two calls of `make_room`, every
    tensor keeps its shape and its place in memory.
    """

    def __init__(self, tokens: Ragged) -> None:
        """`tokens` are the first that are read, with a row for each sentence."""
        self.first: dict[Hashable, Ragged] = {}
        """By layer, tokens × 2 × heads × head width. Training reads nothing more, so they get slots only later."""
        self.layers: dict[Hashable, list[Tensor]] = {}
        """By layer, the keys and the values: slots × sentences × heads × head width."""
        self.sees = tokens.mask.clone()
        """hypotheses × slots, true at a hypothesis's ancestors."""
        self.positions = tokens.mask.cumsum(1) - 1
        """sentences × slots: where each token stands in its hypothesis."""
        self._free, self._next = 0, tokens.places[:0]
        self._used, self._places = 0, tokens.places[:0]  # from `add` for `put`

    def add(self, tokens: Ragged) -> tuple[Tensor, Tensor]:
        """Give slots to more tokens of each hypothesis.

        Returns their positions (hypotheses × length), and which slots each may read (sentences × its tokens × slots).
        """
        sentences, length = len(self.positions), tokens.mask.shape[1]
        beam = len(tokens.mask) // sentences
        if self._free < beam * length:
            self.make_room(beam * length)
        slots = self._next + torch.arange(beam * length, device=self._next.device)
        self._next += beam * length
        self._free -= beam * length
        positions = self.sees.sum(1, keepdim=True) + tokens.mask.cumsum(1) - 1
        self.positions.index_copy_(1, slots, positions.view(sentences, -1))
        is_own = torch.eye(beam, dtype=torch.bool, device=self._next.device)[..., None]
        own = is_own & tokens.mask.view(sentences, 1, beam, length)
        self.sees.index_copy_(1, slots, own.view(sentences * beam, -1))
        self._places = tokens.pack(
            (slots * sentences + torch.arange(sentences, device=slots.device)[:, None]).view(-1, length)
        )
        # A processor reads only the slots that are in use. A GPU would rather have the same shape in every step.
        used = self._used = self.sees.shape[1] - (self._free if self.sees.is_cpu else 0)
        allowed = self.sees[:, :used].view(sentences, beam, 1, used)
        if length > 1:
            allowed = allowed & (self.positions[:, None, None, :used] <= positions.view(sentences, beam, length, 1))
        return positions, allowed.flatten(1, 2)

    def put(self, layer: Hashable, keys: Tensor, values: Tensor) -> list[Tensor]:
        """Keep those of the added tokens (tokens × heads × head width), and return all in the shape of a `Memory`'s."""
        for kept, added in zip(self.layers[layer], (keys, values), strict=True):
            kept.flatten(0, 1).index_copy_(0, self._places, added)
        return [kept[: self._used].permute(1, 2, 0, 3) for kept in self.layers[layer]]

    def keep_hypotheses(self, rows: Tensor) -> None:
        kept = self.sees.index_select(0, rows)
        self.sees = self.sees.copy_(kept) if kept.shape == self.sees.shape else kept

    def make_room(self, slots: int, live: Tensor | None = None, sentences: Tensor | None = None) -> None:
        """Have so many free slots for each of `sentences`, and no others.

        Most tokens are soon no ancestor of a hypothesis that is true in `live` (sentences × beam), and they go.
        """
        while self.first:
            layer, pairs = self.first.popitem()
            self.layers[layer] = list(pairs.padded().permute(2, 1, 0, 3, 4).contiguous())
        (count, old), device = self.positions.shape, self.sees.device
        sentences = torch.arange(count, device=device) if sentences is None else sentences
        sees = self.sees.view(count, -1, old)
        sees = (sees if live is None else sees & live[..., None])[sentences]
        is_needed = sees.any(1)
        used = int(is_needed.sum(1).max())
        self._free, self._next = slots + -(used + slots) % ALIGNMENT, sentences.new_full((1,), used)
        # Free slots are masked, but must hold numbers. They repeat the first slot.
        order = torch.nn.functional.pad((~is_needed).byte().argsort(dim=1, stable=True)[:, :used], (0, self._free))
        self.positions = self.positions[sentences].gather(1, order)
        self.sees = sees.gather(2, order[:, None].expand(-1, sees.shape[1], -1)).flatten(0, 1)
        self.sees[:, used:] = False
        places = order.T * count + sentences
        for layer, pair in self.layers.items():
            self.layers[layer] = [
                own.flatten(0, 1).index_select(0, places.flatten()).unflatten(0, places.shape) for own in pair
            ]

    def copy(self) -> "Past":
        """A past to go back to after one step, which writes keys and values only to free slots."""
        other = copy(self)
        other.first, other.layers = dict(self.first), dict(self.layers)
        other.sees, other._next = self.sees.clone(), self._next.clone()
        return other


@dataclass
class DecoderState:
    """Each sentence has the same number of hypotheses, in consecutive rows. One that is dead may read only padding."""

    sentences: dict[Hashable, Any] = field(default_factory=dict)
    """Tensors or memories with one row for each sentence, shared by its hypotheses."""
    hypotheses: dict[Hashable, Any] = field(default_factory=dict)
    """Tensors or memories with one row for each hypothesis."""
    constants: dict[Hashable, Any] = field(default_factory=dict)
    """Anything that a search need not reorder."""
    past: Past | None = None
    source_queries: dict[Hashable, Ragged] = field(default_factory=dict)
    """By layer, the states that attended to the source in the latest step."""
    watched: set[Hashable] = field(default_factory=set)
    source_weights: dict[Hashable, Tensor] = field(default_factory=dict)
    """By watched layer, their attention (sentences × heads × beam × source positions), if each read just one token."""
    attended: Ragged | None = None
    """The last layer's states in the latest step, before its feed-forward network."""

    def append(self, name: Hashable, memory: Memory) -> Memory:
        """Add to a key-value cache that has a row for each hypothesis, and return all of it."""
        if name in self.hypotheses:
            memory = self.hypotheses[name].extend(memory)
        self.hypotheses[name] = memory
        return memory

    def copy(self) -> "DecoderState":
        """A state to go back to after one step."""
        return replace(self, hypotheses=dict(self.hypotheses), past=self.past and self.past.copy())

    def keep_hypotheses(self, rows: Tensor) -> None:
        _keep(self.hypotheses, rows)
        if self.past:
            self.past.keep_hypotheses(rows)

    def make_room(self, steps: int, live: Tensor, sentences: Tensor | None = None) -> None:
        """Get ready for more steps, with these `sentences` or all. `live` (sentences × beam) is false for the dead."""
        beam = live.shape[1]
        if self.past:
            self.past.make_room(steps * beam, live, sentences)
        if sentences is not None:
            _keep(self.sentences, sentences)
            _keep(self.hypotheses, (sentences[:, None] * beam + torch.arange(beam, device=live.device)).flatten())


def _keep(entries: dict[Hashable, Any], rows: Tensor) -> None:
    for name, entry in entries.items():
        entries[name] = entry.index_select(0, rows) if torch.is_tensor(entry) else entry.select(rows)
