"""Rehearsing the update in training, so that a step on reconstruction is optimised to help translation."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from dynfact.adaptation.corruption import Example
from dynfact.adaptation.reconstruction import reconstruction_logits
from dynfact.adaptation.selection import Candidates, pick
from dynfact.adaptation.settings import Denoising
from dynfact.decoding.forcing import forced_logits, with_end_markers
from dynfact.models.batch import Batch, Tokens
from dynfact.models.context.base import DocumentModel
from dynfact.models.overrides import with_dropout, with_weights


def rehearsed_logits(
    model: DocumentModel,
    sources: Sequence[Tokens],
    targets: Sequence[Tokens],
    corrupted: Sequence[Example],
    settings: Denoising,
) -> Tensor:
    """predictions × vocabulary, of translating one piece after adapting to it. Gradients flow through the update.

    One step of K times the length stands in for the K steps.
    """
    candidates, learns = Candidates(model, settings), torch.is_grad_enabled()
    start = {name: weight.clone().requires_grad_() for name, weight in candidates.named.items()}
    # Fused attention has no second derivative.
    with torch.enable_grad(), sdpa_kernel(SDPBackend.MATH), with_dropout(model, settings.dropout * learns):
        logits = with_weights(model, start, lambda: reconstruction_logits(model, [corrupted]))
        loss = F.cross_entropy(logits.float(), with_end_markers(model, [it.target for it in corrupted]))
        gradients = torch.autograd.grad(loss, list(start.values()), create_graph=learns, materialize_grads=True)
    if settings.select == "random":
        places = candidates.at_random(settings.seed)
    else:
        places = candidates.largest(torch.cat([it.detach().flatten() for it in gradients]))
    places = [where.to(model.device) for where in places]
    changes = (settings.copies * candidates.step(pick(gradients, places).float(), places)).split(list(map(len, places)))
    adapted = {
        name: weight.flatten().index_add(0, where, change.to(weight.dtype)).view_as(weight)
        for (name, weight), where, change in zip(start.items(), places, changes, strict=True)
    }
    return with_weights(model, adapted, lambda: forced_logits(model, Batch([sources]), targets))
