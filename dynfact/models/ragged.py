"""Sequences of unequal length, stored without padding.

The sentences of a document cannot be sorted by length, so padding would be most of a batch. Layers
work on the real tokens alone, and only attention pads.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import torch
from torch import Tensor


def send(values: Tensor | Sequence, device: torch.device, dtype: torch.dtype | None = None) -> Tensor:
    """Move values from the CPU to a device. Any other way first waits for all that a GPU has yet to do."""
    return torch.as_tensor(values, dtype=dtype).to(device, non_blocking=True)


@dataclass(frozen=True)
class Ragged:
    values: Tensor
    """tokens × ..., one row after another."""
    mask: Tensor
    """rows × length, true where the padded form holds a real token."""
    places: Tensor
    """tokens: where each one stands in the flattened mask."""

    @classmethod
    def of_lengths(cls, values: Tensor, lengths: Sequence[int], pad_left: bool = False) -> "Ragged":
        mask = torch.arange(max(1, *lengths)) < torch.tensor(lengths)[:, None]
        if pad_left:
            mask = mask.flip(1)
        return cls(values, send(mask, values.device), send(mask.flatten().nonzero()[:, 0], values.device))

    @classmethod
    def of_tokens(cls, rows: Sequence[Sequence[int]], device: torch.device, pad_left: bool = False) -> "Ragged":
        values = send(list(chain.from_iterable(rows)), device, torch.long)
        return cls.of_lengths(values, [len(row) for row in rows], pad_left)

    @classmethod
    def join(cls, rows: Sequence[Tensor], pad_left: bool = False) -> "Ragged":
        """The inverse of `split`."""
        return cls.of_lengths(torch.cat(list(rows)), [len(row) for row in rows], pad_left)

    @classmethod
    def dense(cls, padded: Tensor) -> "Ragged":
        """Wrap a tensor of rows × length × ... that has no padding."""
        mask = padded.new_ones(padded.shape[:2], dtype=torch.bool)
        return cls(padded.flatten(0, 1), mask, torch.arange(mask.numel(), device=mask.device))

    def like(self, values: Tensor) -> "Ragged":
        return Ragged(values, self.mask, self.places)

    def to(self, device: torch.device) -> "Ragged":
        """Move these sequences from the CPU to a device."""
        return Ragged(send(self.values, device), send(self.mask, device), send(self.places, device))

    def split(self) -> list[Tensor]:
        return list(self.values.split(self.mask.sum(1).tolist()))

    @classmethod
    def of_mask(cls, padded: Tensor, mask: Tensor) -> "Ragged":
        places = mask.flatten().nonzero()[:, 0]
        return cls(padded.flatten(0, 1)[places], mask, places)

    def last(self) -> Tensor:
        """The real tokens of the last column."""
        length = self.mask.shape[1]
        return self.values if length == 1 else self.values[self.places % length == length - 1]

    def padded(self) -> Tensor:
        """rows × length × ..., with zeros as padding."""
        values = self.values
        if len(values) != self.mask.numel():
            values = values.new_zeros(self.mask.numel(), *values.shape[1:]).index_copy_(0, self.places, values)
        return values.unflatten(0, self.mask.shape)

    def pack(self, padded: Tensor) -> Tensor:
        """The real tokens of a rows × length × ... tensor that is laid out like this one."""
        flat = padded.flatten(0, 1)
        return flat if len(flat) == len(self.places) else flat.index_select(0, self.places)

    def per_token(self, of_sentence: Tensor) -> Tensor:
        """Spread sentences × ... to tokens × .... In a search, a sentence owns several consecutive rows."""
        return of_sentence[self.places // (self.mask.numel() // len(of_sentence))]
