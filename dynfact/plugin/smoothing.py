"""Label-smoothed cross-entropy with its own gradient, since autograd makes several more tensors of the logits' size."""

from typing import Any

import torch
from torch import Tensor


class _SmoothedLoss(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, logits: Tensor, targets: Tensor, smoothing: float) -> tuple[Tensor, Tensor]:
        log_probs = logits.log_softmax(-1)
        nll = -log_probs.gather(1, targets[:, None]).sum()
        # As fairseq spreads it: over the other words only.
        ctx.each = smoothing / (logits.shape[1] - 1)
        ctx.right = 1 - smoothing - ctx.each
        ctx.save_for_backward(log_probs, targets)
        ctx.mark_non_differentiable(nll)
        return ctx.right * nll - (ctx.each * log_probs.sum() if smoothing else 0), nll

    @staticmethod
    def backward(ctx: Any, upstream: Tensor, _: Tensor) -> tuple[Tensor, None, None]:
        log_probs, targets = ctx.saved_tensors
        gradient = log_probs.exp_().sub_(ctx.each)
        gradient[torch.arange(len(targets), device=targets.device), targets] -= ctx.right
        return gradient.mul_(upstream), None, None


def smoothed_loss(logits: Tensor, targets: Tensor, smoothing: float) -> tuple[Tensor, Tensor]:
    """For predictions × vocabulary: the summed loss, and the same without smoothing or a gradient."""
    return _SmoothedLoss.apply(logits.float(), targets, smoothing)
