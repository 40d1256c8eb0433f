"""Our label-smoothed loss against fairseq's."""

import pytest
import torch
from fairseq.criterions.label_smoothed_cross_entropy import label_smoothed_nll_loss

from dynfact.plugin.criterion import smoothed_loss


@pytest.mark.parametrize("smoothing", [0, 0.1, 0.6])
def test_the_losses_and_the_gradient_are_fairseqs(smoothing):
    torch.manual_seed(0)
    logits, targets = torch.randn(30, 11, requires_grad=True), torch.randint(11, (30,))
    ours = smoothed_loss(3 * logits, targets, smoothing)
    theirs = label_smoothed_nll_loss((3 * logits).log_softmax(-1), targets, smoothing, ignore_index=-1)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(loss / 7, logits) for loss, _ in (ours, theirs)))
