"""Sequences of unequal length, stored without padding.

The sentences of a document cannot be sorted by length, so padding would be most of a batch. Layers
work on the real tokens alone, and only attention pads.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, chain

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor


def send(values: Tensor | np.ndarray | Sequence, device: torch.device, dtype: torch.dtype | None = None) -> Tensor:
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
    host_mask: Tensor | None = None
    """The mask on the CPU, if it was made there. Reading it back from a GPU would be a wait."""

    @classmethod
    def of_lengths(cls, values: Tensor, lengths: Sequence[int], pad_left: bool = False) -> "Ragged":
        mask = torch.arange(max(1, *lengths)) < torch.tensor(lengths)[:, None]
        if pad_left:
            mask = mask.flip(1)
        return cls(values, send(mask, values.device), send(mask.flatten().nonzero()[:, 0], values.device), mask)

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
        return Ragged(values, self.mask, self.places, self.host_mask)

    def widened(self, columns: int) -> "Ragged":
        """With so many more columns of padding on the right."""
        places = self.places + self.places // self.mask.shape[1] * columns
        host_mask = None if self.host_mask is None else F.pad(self.host_mask, (0, columns))
        return Ragged(self.values, F.pad(self.mask, (0, columns)), places, host_mask)

    def lengths(self) -> list[int]:
        return (self.mask if self.host_mask is None else self.host_mask).sum(1).tolist()

    def split(self) -> list[Tensor]:
        return list(self.values.split(self.lengths()))

    def endings(self, counts: Sequence[int]) -> Tensor:
        """So many of each row's last tokens, in one operation. A slice of each row would be one more to train."""
        if sum(counts) == len(self.values):
            return self.values
        spans = (range(stop - count, stop) for stop, count in zip(accumulate(self.lengths()), counts, strict=True))
        return self.values.index_select(0, send(list(chain.from_iterable(spans)), self.values.device, torch.long))

    @classmethod
    def of_mask(cls, padded: Tensor, mask: Tensor) -> "Ragged":
        places = mask.flatten().nonzero()[:, 0]
        return cls(padded.flatten(0, 1)[places], mask, places)

    def last(self) -> "Ragged":
        """The last column alone. If there are several, no row may have padding there."""
        return self if self.mask.shape[1] == 1 else Ragged.dense(self.padded()[:, -1:])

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
