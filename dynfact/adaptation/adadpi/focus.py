"""An update that changes what the model makes of a term, and little else.

A plain LoRA step moves every token, because its gradient is mostly what all tokens share: the instruction,
function words, the mean. Here a layer's A starts at zero, and its steps are whitened against the layer's inputs
on the document's own text. So A comes to answer only to the term, and B says where the answer goes.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

_MOST_TOKENS = 1024
_MOMENTUM = 0.5
_REACH = 100  # sizes a step so that one learning rate serves this and Adam


class Focus:
    """What one layer's inputs are usually like, from the first tokens of a document."""

    def __init__(self) -> None:
        self._seen: list[tuple[Tensor, Tensor]] = []
        self._room = _MOST_TOKENS
        self._whitening: tuple[Tensor, Tensor, Tensor] | None = None

    def observe(self, inputs: Tensor, outputs: Tensor) -> None:
        """Both are any shape × width."""
        if self._room:
            rows, results = (side.detach().flatten(0, -2)[: self._room].float() for side in (inputs, outputs))
            self._seen.append((rows.clone(), results.norm(dim=-1)))
            self._room -= len(rows)
            self._whitening = None

    def whiten(self, gradient: Tensor) -> Tensor:
        """Of a gradient of rank × width, what the observed inputs do not explain. A ridge regression, twice."""
        rows, factor, _ = self._prepared(gradient)
        for _ in range(2):
            gradient = gradient - torch.cholesky_solve(rows @ gradient.T, factor).T @ rows
        return gradient

    def step(self, gradient: Tensor, earlier: Tensor | None) -> tuple[Tensor, Tensor]:
        """The direction, at the scale of this layer's outputs, and the momentum to pass as `earlier` next time."""
        moment = self.whiten(gradient) + (0 if earlier is None else _MOMENTUM * earlier)
        return moment / (moment.square().sum() + 1e-20).sqrt() * _REACH * self._prepared(gradient)[2], moment

    def _prepared(self, like: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        if not self._seen:
            return like[:0], like[:0, :0], like.new_ones(())
        if self._whitening is None:
            inputs, output_sizes = map(torch.cat, zip(*self._seen, strict=True))
            rows = F.normalize(inputs, dim=-1)
            factor = torch.linalg.cholesky(rows @ rows.T + torch.eye(len(rows), device=rows.device))
            self._whitening = rows, factor, output_sizes.median() / inputs.norm(dim=-1).median().clamp(min=1e-6)
        return self._whitening
