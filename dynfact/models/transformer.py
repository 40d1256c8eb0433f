"""The one encoder-decoder that every supported family is imported into."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dynfact.kernels import operations
from dynfact.kernels.library import can_compute
from dynfact.models.config import TransformerConfig
from dynfact.models.linear import Linear, Product, int8_product, project
from dynfact.models.ragged import Ragged
from dynfact.models.stacks import Decoder, Encoder

_EXACT_REACH = 8.0  # nats behind the best token; twice the beam's usual margin
_WORTH_A_SHORTLIST = 8192  # tokens


def _table(rows: int, width: int) -> nn.Parameter:
    return nn.Parameter(nn.init.normal_(torch.empty(rows, width), std=width**-0.5))


class Transformer(nn.Module):
    """A shared embedding table is stored once, under the name of its first use."""

    def __init__(self, config: TransformerConfig) -> None:
        super().__init__()
        self.config = config
        self.embedding_scale = config.width**0.5 if config.scale_embedding else 1.0
        self.source_embedding = _table(config.source_vocab, config.width)
        self.target_embedding = None if config.share_source_target else _table(config.target_vocab, config.width)
        self.output_embedding = None if config.share_target_output else _table(config.target_vocab, config.width)
        self.output_bias = nn.Parameter(torch.zeros(config.target_vocab)) if config.output_bias else None
        self.encoder = Encoder(config)
        self.decoder = Decoder(config)
        self._int8_output: Product | None = None

    @property
    def _target_table(self) -> Tensor:
        return self.source_embedding if self.target_embedding is None else self.target_embedding

    @property
    def _output_table(self) -> Tensor:
        return self._target_table if self.output_embedding is None else self.output_embedding

    def embed_source(self, tokens: Ragged) -> Ragged:
        return tokens.like(F.embedding(tokens.values, self.source_embedding) * self.embedding_scale)

    def embed_target(self, tokens: Ragged) -> Ragged:
        return tokens.like(F.embedding(tokens.values, self._target_table) * self.embedding_scale)

    def logits(self, features: Tensor) -> Tensor:
        """From ... × width to ... × target vocabulary."""
        if self.config.scale_output:
            features = features * self.config.width**-0.5
        if self._int8_output is None or torch.is_grad_enabled():
            return project(features, self._output_table, self.output_bias)
        rough = self._int8_output(features)
        if not can_compute(features, self._output_table):
            return rough
        return operations.sharpen(rough, features, self._output_table, self.output_bias, _EXACT_REACH)

    @torch.no_grad()
    def use_shortlist(self) -> None:
        """From now on, score the vocabulary in 8 bits, and then exactly for the likely tokens. None is ruled out.

        It does nothing where that would be no faster. The weights must not change afterwards.
        """
        if can_compute(self._output_table) and self.config.target_vocab >= _WORTH_A_SHORTLIST:
            self._int8_output = self._int8_output or int8_product(self._output_table, self.output_bias)

    def use_int8(self) -> None:
        """Multiply in 8 bits from now on. The weights must not change afterwards."""
        self._int8_output = int8_product(self._output_table, self.output_bias)
        for module in self.modules():
            if isinstance(module, Linear):
                module.int8 = int8_product(module.weight, module.bias)
