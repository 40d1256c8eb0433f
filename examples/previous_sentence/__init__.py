"""An architecture defined outside dynfact: each word is gated with the mean of the previous sentence."""

from dataclasses import dataclass

import torch
from torch import nn

from dynfact.models.context import Batch, DocumentModel, Encoded, Entry, Gate, register


@register("previous_sentence")
class PreviousSentence(DocumentModel):
    window = 1

    @dataclass(frozen=True)
    class Options:
        context_scale: float = 1.0  # becomes the flag --context-scale

    def build(self) -> None:
        width = self.config.transformer.width
        self.encoder_context = nn.ModuleDict({"gate": Gate(width), "entry": Entry(self.config)})

    def encode(self, batch: Batch) -> Encoded:
        states = self.encode_sentences(batch.sentences)
        means = torch.stack([self.at_unit_scale(sentence).mean(0) for sentence in states.split()])
        context = states.per_token(means.roll(1, 0)) * self.options.context_scale
        has_context = torch.tensor([bool(batch.previous(row, 1)) for row in batch.rows], device=self.device)
        gate, entry = self.encoder_context.values()
        return Encoded(batch, entry(states, lambda own: gate(own.values, context), has_context).split())
