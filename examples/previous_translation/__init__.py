"""A decoder-side architecture defined outside dynfact: each prediction is gated with the previous translation."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import nn

from dynfact.models.context import Decoded, DecoderState, DocumentModel, Encoded, Entry, Gate, History, Ragged, register


@register("previous_translation")
class PreviousTranslation(DocumentModel):
    window = 1
    history = "sequential"

    @dataclass(frozen=True)
    class Options:
        gated: bool = True  # `--gated false` is the ablation, which adds the two

    def build(self) -> None:
        self.decoder_context = nn.ModuleDict({"gate": Gate(self.config.transformer.width), "entry": Entry(self.config)})

    def start(self, encoded: Encoded, rows: Sequence[int], history: History) -> DecoderState:
        state = super().start(encoded, rows, history)
        earlier = [
            [token for before in encoded.batch.previous(row, 1) for token in history.tokens.get(before, ())]
            for row in rows
        ]
        vectors = self.word_vectors([[*tokens, self.vocabulary.eos] for tokens in earlier], "target")
        state.sentences["previous"] = torch.stack([sentence.mean(0) for sentence in vectors.split()])
        return state

    def decode(self, tokens: Ragged, state: DecoderState) -> Decoded:
        features, previous = super().decode(tokens, state).features, state.sentences["previous"]
        # In a search, each sentence has several hypotheses, which are neighbouring rows.
        context = features.per_token(previous.repeat_interleave(len(tokens.mask) // len(previous), 0))
        gate, entry = self.decoder_context.values()
        mix = gate if self.options.gated else torch.add
        return Decoded(entry(features, lambda own: mix(own.values, context)))
