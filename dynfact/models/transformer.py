"""The one encoder-decoder that every supported family is imported into."""

from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dynfact.kernels import can_compute
from dynfact.models.config import TransformerConfig
from dynfact.models.layers import Norm
from dynfact.models.linear import Linear, Prepared, project
from dynfact.models.products import Product, Rounding, has_int8_kernel, product_of, shortlist_product
from dynfact.models.ragged import Ragged
from dynfact.models.stacks import Decoder, Encoder, Layer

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
        self.product: Product | None = None
        """Gives the logits in the place of the weights wherever no gradient is needed."""
        self.has_shortlist = False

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

    def logits(self, features: Tensor, is_exact: bool = False) -> Tensor:
        """From ... × width to ... × target vocabulary. `is_exact` leaves a shortlist or any rounding out."""
        features = self._scaled(features)
        if self.product is None or is_exact or torch.is_grad_enabled():
            return project(features, self._output_table, self.output_bias)
        return self.product(features)

    def make_exact(self, logits: Tensor, features: Tensor, tokens: Tensor) -> Tensor:
        """Give one token in each row of predictions × vocabulary its exact logit, which a shortlist may not have."""
        if not self.has_shortlist or torch.is_grad_enabled():
            return logits
        exact = (self._scaled(features) * self._output_table[tokens]).sum(1)
        if self.output_bias is not None:
            exact += self.output_bias[tokens]
        return logits.scatter_(1, tokens[:, None], exact[:, None])

    def _scaled(self, features: Tensor) -> Tensor:
        return features * self.config.width**-0.5 if self.config.scale_output else features

    @torch.no_grad()
    def freeze(self, rounding: Rounding | None = None, shortlist: bool = False) -> None:
        """Get ready to translate. The weights must not change afterwards, nor move to another device.

        With `rounding`, the layers of a model in fp32 multiply in that precision. With `shortlist`, a processor scores
        the vocabulary in 8 bits, and then exactly for the likely tokens, where that is faster. No token is ruled out.
        """
        table, read = self._output_table, self.decoder.last_norm()
        self.has_shortlist = shortlist and len(table) >= _WORTH_A_SHORTLIST and can_compute(table) and has_int8_kernel()
        if self.has_shortlist:
            self.product = shortlist_product(table, self.output_bias, read.sizes())
        else:
            self.product = product_of(table, self.output_bias, rounding, read.sizes())
        # An encoder reads many tokens at once, and only once, so a copy of its weights pays only if it is rounded.
        for layer in self.decoder.each_layer() + (self.encoder.each_layer() if rounding else []):
            self._freeze_layer(layer, rounding)

    def _freeze_layer(self, layer: Layer, rounding: Rounding | None) -> None:
        def prepared(*linears: Linear, after: Norm | None = None, is_positive: bool = False) -> Prepared:
            sizes = after.sizes() if after else None
            return Prepared(partial(product_of, rounding=rounding, sizes=sizes, is_positive=is_positive), *linears)

        def prepare(*linears: Linear | None, after: Norm | None = None, is_positive: bool = False) -> None:
            for linear in filter(None, linears):
                linear.product = prepared(linear, after=after, is_positive=is_positive)

        if heads := getattr(layer, "self_attention", None):
            heads.joint = prepared(heads.q_proj, heads.k_proj, heads.v_proj, after=layer.self_residual.first_norm)
            prepare(heads.q_proj, heads.k_proj, heads.v_proj, after=layer.self_residual.first_norm)
            prepare(heads.out_proj)
        if heads := getattr(layer, "source_attention", None):
            prepare(heads.q_proj, after=layer.source_residual.first_norm)
            prepare(heads.k_proj, heads.v_proj, after=self.encoder.last_norm())
            prepare(heads.out_proj)
        prepare(layer.ffn.expand, layer.ffn.gated, after=layer.ffn_residual.first_norm)
        prepare(layer.ffn.contract, is_positive=layer.ffn.is_positive)
