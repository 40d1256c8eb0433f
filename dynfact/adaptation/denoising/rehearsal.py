"""Rehearsing the update in training, so that a step on reconstruction is optimised to help translation."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from dynfact.adaptation.denoising.corruption import Example
from dynfact.adaptation.denoising.denoising_settings import Denoising
from dynfact.adaptation.denoising.reconstruction import reconstruction_logits
from dynfact.adaptation.denoising.selection import AdaptableWeights, pick
from dynfact.decoding.forcing import forced_logits, with_end_markers
from dynfact.models.batch import Batch, Tokens
from dynfact.models.context.base import DocumentModel
from dynfact.models.copies import light_copy, with_dropout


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
    adaptable, learns = AdaptableWeights(model, settings), torch.is_grad_enabled()
    start = {name: weight.clone().requires_grad_() for name, weight in adaptable.named.items()}
    # Fused attention has no second derivative.
    with torch.enable_grad(), sdpa_kernel(SDPBackend.MATH):
        noisy = with_dropout(light_copy(model, start), settings.dropout if learns else 0.0)
        logits = reconstruction_logits(noisy, [corrupted])
        loss = F.cross_entropy(logits.float(), with_end_markers(model, [example.target for example in corrupted]))
        gradients = torch.autograd.grad(loss, list(start.values()), create_graph=learns, materialize_grads=True)
    if settings.select == "random":
        places = adaptable.at_random(settings.seed)
    else:
        places = adaptable.largest(torch.cat([gradient.detach().flatten() for gradient in gradients]))
    places = [where.to(model.device) for where in places]
    changes = (settings.copies * adaptable.step(pick(gradients, places).float(), places)).split(list(map(len, places)))
    adapted = {
        name: weight.flatten().index_add(0, where, change.to(weight.dtype)).view_as(weight)
        for (name, weight), where, change in zip(start.items(), places, changes, strict=True)
    }
    return forced_logits(light_copy(model, adapted), Batch([sources]), targets)
