"""Dynamic-FACT's adapter: a second decoder, which reconstructs source text from the shared encoders."""

from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor, nn

from dynfact.models.config import AdapterConfig
from dynfact.models.linear import project
from dynfact.models.ragged import Ragged
from dynfact.models.stacks import Decoder
from dynfact.models.state import DecoderState
from dynfact.models.transformer import Transformer

_RATE_PACE = 100  # lets a rate change severalfold in as many steps as barely move a weight


class Decoded(NamedTuple):
    features: Ragged
    """tokens × width, ready for the output layer."""
    memorable: Tensor | None = None
    """tokens × ...: what later sentences may see of these tokens."""


class Adapter(nn.Module):
    """The adapter reads and writes through the source embedding table, which stays the Transformer's."""

    def __init__(
        self, transformer: Transformer, config: AdapterConfig, shared_tensors: int, unshared: dict[str, nn.Parameter]
    ) -> None:
        super().__init__()
        base = transformer.config
        stack = replace(base.decoder, layers=config.layers)
        if not stack.self_attention:
            stack = replace(stack, self_attention=True, positions=base.encoder.positions)
        self.decoder = Decoder(replace(base, decoder=stack))
        # Added to the decoder's input, to say which sub-task it is: correct tokens, or write a sentence.
        self.subtasks = nn.Parameter(torch.zeros(2, base.width))
        self.output_scale = base.width**-0.5 if base.norm == "rms" else 1.0
        # The adapter's own copy of an encoder that it does not share.
        self.unshared_names = list(unshared)
        self.unshared = nn.ParameterList(nn.Parameter(weight.detach().clone()) for weight in unshared.values())
        self.log_rates = nn.Parameter(torch.zeros(shared_tensors)) if config.learnt_rates else None

    def rate_factors(self) -> Tensor | None:
        """Return a factor on the rate for each tensor of the shared encoders, or None if they are not learnt."""
        return None if self.log_rates is None else (_RATE_PACE * self.log_rates.float()).exp()

    def copy_decoder(self, transformer: Transformer) -> None:
        """Start from a trained decoder, which already knows how to read this encoder."""
        self.decoder.load_state_dict(transformer.decoder.state_dict(), strict=False)

    def start(self, source: Ragged, omitted: Tensor) -> DecoderState:
        """`omitted` (rows) is true where the whole sentence is to be written."""
        state = self.decoder.start(source)
        state.sentences["subtask"] = self.subtasks[omitted.long()]
        return state

    def decode(self, transformer: Transformer, tokens: Ragged, state: DecoderState) -> Decoded:
        vectors = transformer.embed_source(tokens).values
        # Scaled like the embeddings, whose size differs a hundredfold between families.
        size = vectors.detach().float().square().mean(-1, keepdim=True).sqrt().to(vectors.dtype)
        vectors = vectors + size * tokens.per_token(state.sentences["subtask"])
        return Decoded(self.decoder(tokens.like(vectors), state)[0])

    def logits(self, transformer: Transformer, features: Tensor) -> Tensor:
        return project(features * self.output_scale, transformer.source_embedding)
