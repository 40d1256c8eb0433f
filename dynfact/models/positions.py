"""The ways in which the model families tell tokens where they stand."""

import math

import torch
from torch import Tensor, nn

from dynfact.models.config import StackConfig, TransformerConfig


def sinusoids(positions: Tensor, width: int, marian: bool = False) -> Tensor:
    """positions × width: sines, then cosines. Marian spaces its wavelengths a little differently."""
    half = width // 2
    steps = torch.arange(half, device=positions.device, dtype=torch.float32)
    angles = positions[:, None] * torch.exp(steps * (-math.log(10000) / (half if marian else max(half - 1, 1))))
    return nn.functional.pad(torch.cat([angles.sin(), angles.cos()], 1), (0, width % 2))


class Positions(nn.Module):
    def __init__(self, config: TransformerConfig, stack: StackConfig, causal: bool) -> None:
        super().__init__()
        self.config, self.kind, self.causal = config, stack.positions, causal
        if self.kind == "learned":
            self.table = nn.Embedding(stack.max_positions + config.position_offset, config.width)
            nn.init.normal_(self.table.weight, std=config.width**-0.5)
        elif self.kind == "relative":
            self.table = nn.Embedding(config.relative_buckets, stack.heads)

    def add_to(self, vectors: Tensor, positions: Tensor) -> Tensor:
        """Add absolute positions (tokens) to embeddings (tokens × width)."""
        positions = positions + self.config.position_offset
        if self.kind == "learned":
            return vectors + self.table(positions)
        if self.kind in ("sinusoidal", "marian"):
            return vectors + sinusoids(positions, self.config.width, self.kind == "marian").to(vectors.dtype)
        return vectors

    def add_to_bias(self, bias: Tensor, queries: Tensor, keys: Tensor) -> Tensor:
        """Add T5's relative positions to rows × 1 × ... × keys, given where the queries and the keys stand."""
        if self.kind != "relative":
            return bias
        return bias + self.table(self._buckets(queries[:, None] - keys)).permute(2, 0, 1).contiguous()

    def _buckets(self, behind: Tensor) -> Tensor:
        """One bucket for each short distance, then logarithmically wider ones."""
        count = self.config.relative_buckets if self.causal else self.config.relative_buckets // 2
        distance = behind.clamp(min=0) if self.causal else behind.abs()
        exact = count // 2
        growth = torch.log(distance.clamp(min=1) / exact) / math.log(self.config.relative_distance / exact)
        far = (exact + (growth * (count - exact)).long()).clamp(max=count - 1)
        buckets = torch.where(distance < exact, distance, far)
        return buckets if self.causal else buckets + count * (behind < 0)
