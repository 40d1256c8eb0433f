"""Cross-entropy over a batch of pieces, for translation and for reconstruction."""

import math
from collections import Counter
from random import Random
from typing import Any

import torch
from fairseq import metrics, utils
from fairseq.criterions import FairseqCriterion, register_criterion
from torch import Tensor

from dynfact.adaptation.denoising.denoiser import rehearsed_logits
from dynfact.adaptation.denoising.reconstruction import Example, corrupt, reconstruction_logits
from dynfact.decoding.forcing import forced_logits, with_end_markers
from dynfact.errors import DynfactError
from dynfact.models.batch import Batch
from dynfact.models.context.base import DocumentModel

NAME = "document_cross_entropy"


@register_criterion(NAME)
class DocumentCrossEntropy(FairseqCriterion):
    def __init__(self, task: Any, label_smoothing: float, sentence_avg: bool) -> None:
        super().__init__(task)
        self.label_smoothing, self.sentence_avg = label_smoothing, sentence_avg

    @classmethod
    def build_criterion(cls, cfg: Any, task: Any) -> "DocumentCrossEntropy":
        """Our tasks build it themselves, so this is reached only from another task."""
        raise DynfactError(f"{NAME} needs --task document_translation or document_denoising")

    def forward(self, model: Any, sample: dict[str, Any], objective: str) -> tuple[Tensor, int, dict[str, Any]]:
        """`objective` is `translation`, `reconstruction` or `rehearsal`."""
        passages = sample["passages"]
        log: dict[str, Any] = {}

        def compute(network: DocumentModel) -> Tensor:
            extra, targets = None, [target for passage in passages for target in passage.targets]
            if objective == "translation":
                batch = Batch([passage.sources for passage in passages])
                logits = forced_logits(network, batch, targets)
                extra = network.extra_loss(batch, targets) if network.training else None
            elif objective == "rehearsal":
                pairs, settings = zip(passages, self._corrupted(network, sample), strict=True), self.task.rehearsed
                logits = torch.cat(
                    [rehearsed_logits(network, it.sources, it.targets, own, settings) for it, own in pairs]
                )
            else:
                pieces = self._corrupted(network, sample)
                targets = [example.target for piece in pieces for example in piece]
                logits = reconstruction_logits(network, pieces)
            loss, nll = smoothed_loss(logits, with_end_markers(network, targets), self.label_smoothing)
            log.update({f"{objective}_nll": nll.item(), f"{objective}_tokens": len(logits)})
            log.update(ntokens=len(logits), nsentences=len(targets))
            if network.training:  # each objective leaves some weights unused, and workers wait for every gradient
                loss = loss + sum(weight.view(-1)[0] * 0 for weight in network.parameters() if weight.requires_grad)
            return loss if extra is None else loss + extra

        loss = model(compute)
        size = log["nsentences" if self.sentence_avg else "ntokens"]
        return loss, size, log | {"loss": loss.item(), "sample_size": size}

    def _corrupted(self, network: DocumentModel, sample: dict[str, Any]) -> list[list[Example]]:
        args = self.task.args
        return [
            corrupt(
                it.sources, network, Random(f"{args.seed} {sample['epoch']} {it.ids.start}"), args.noise == "masked"
            )
            for it in sample["passages"]
        ]

    @staticmethod
    def reduce_metrics(logging_outputs: list[dict[str, Any]]) -> None:
        totals: Counter[str] = Counter()
        for log in logging_outputs:
            totals.update(log)

        def log_bits(name: str, nats: float, count: float) -> None:
            if count:
                metrics.log_scalar(name, nats / count / math.log(2), count, round=3)

        log_bits("loss", totals["loss"], totals["sample_size"])
        log_bits("nll_loss", totals["translation_nll"], totals["translation_tokens"])
        log_bits("reconstruction_loss", totals["reconstruction_nll"], totals["reconstruction_tokens"])
        log_bits("adapted_loss", totals["rehearsal_nll"], totals["rehearsal_tokens"])
        if totals["translation_tokens"]:
            metrics.log_derived("ppl", lambda meters: utils.get_perplexity(meters["nll_loss"].avg))

    @staticmethod
    def logging_outputs_can_be_summed() -> bool:
        return True


# Label-smoothed cross-entropy with its own gradient, since autograd makes several more tensors of the logits' size.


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
