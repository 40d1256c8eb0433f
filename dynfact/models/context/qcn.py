"""QCN (Yang et al. 2019), reconstructed from its description: capsules, guided by the sentence, sum up its context."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dynfact.models.batch import Batch, Encoded, Tokens
from dynfact.models.config import ModelConfig
from dynfact.models.context.base import DocumentModel, option, register
from dynfact.models.context.blocks import Entry, block_config, require_positive
from dynfact.models.dropout import Dropout
from dynfact.models.layers import Norm, attention
from dynfact.models.linear import Linear
from dynfact.models.ragged import Ragged, send

_EPSILON = 1e-8


def pearson(left: Tensor, right: Tensor) -> Tensor:
    """Correlation across features, from ... × n × width and ... × m × width to ... × n × m."""
    left, right = (side - side.mean(-1, keepdim=True) for side in (left, right))
    left, right = (side / (side.square().sum(-1, keepdim=True) + _EPSILON).sqrt() for side in (left, right))
    return left @ right.transpose(-1, -2)


def squash(vectors: Tensor) -> Tensor:
    squared = vectors.square().sum(-1, keepdim=True)
    return vectors * (squared + _EPSILON).sqrt() / (1 + squared)


class Capsules(nn.Module):
    def __init__(self, width: int, count: int, iterations: int) -> None:
        super().__init__()
        self.count, self.iterations = count, iterations
        self.vote = Linear(width, count * width, bias=False)

    def forward(self, words: Ragged, query: Tensor | None = None) -> Tensor:
        """Route words to rows × capsules × width. A `query` (rows × width) guides the routing."""
        inputs = words.padded().float()
        # Padding votes zero, so it counts for nothing however it is coupled.
        votes = words.like(self.vote(words.values)).padded().unflatten(-1, (self.count, -1)).float()
        queries = None if query is None else query.float()[:, None].expand(-1, self.count, -1)
        logits = votes.new_zeros(votes.shape[:-1])
        for _ in range(self.iterations):
            relevance = None if queries is None else pearson(inputs, queries).tanh()
            coupling = logits.softmax(-1) if relevance is None else logits.softmax(-1) + relevance
            capsules = squash((coupling[..., None] * votes).sum(1))
            agreement = (votes * capsules[:, None]).sum(-1)
            logits = logits + (agreement if relevance is None else relevance * agreement)
            queries = None if queries is None else (queries + capsules) / 2
        return capsules.to(words.values.dtype)


class CapsuleAttention(nn.Module):
    """h ← LN(h + MHA(h, v))."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        plain = block_config(config)
        self.attention = attention(plain, plain.encoder)
        self.dropout = Dropout(plain.dropout)
        self.norm = Norm(plain)
        self.entry = Entry(config)

    def forward(self, states: Ragged, capsules: Tensor, has_context: Tensor) -> Ragged:
        memory = self.attention.memorise(Ragged.dense(capsules))
        return self.entry(
            states, lambda own: self.norm(own.values + self.dropout(self.attention(own, memory))), has_context
        )


class QueryGuidedContext(nn.Module):
    def __init__(self, config: ModelConfig, options: "QCN.Options") -> None:
        super().__init__()
        width = config.transformer.width
        self.query = Linear(width, width)
        self.word = Linear(width + options.context_sentences, width)
        self.capsules = Capsules(width, options.capsules, options.routing_iterations)
        self.layers = nn.ModuleList(CapsuleAttention(config) for _ in range(config.transformer.encoder.layers))


@register("qcn")
class QCN(DocumentModel):
    @dataclass(frozen=True)
    class Options:
        context_sentences: int = option(3, "how many previous sentences to read")
        capsules: int = option(4, "number of output capsules")
        routing_iterations: int = option(4, "rounds of routing")

    def build(self) -> None:
        require_positive(**vars(self.options))
        self.window = self.options.context_sentences
        self.encoder_context = QueryGuidedContext(self.config, self.options)
        sizes = self.config.transformer.width, self.options.capsules, self.options.routing_iterations
        self.source_summary, self.target_summary = Capsules(*sizes), Capsules(*sizes)

    def context_capsules(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """rows × capsules × width, and a mask (rows) that is true where there was any context."""
        count, module = self.options.context_sentences, self.encoder_context
        windows = [batch.previous(row, count) for row in batch.rows]
        words = self.word_vectors([[token for row in rows for token in batch.sentences[row]] for rows in windows])
        distances = [rows.stop - 1 - row for rows in windows for row in rows for _ in batch.sentences[row]]
        one_hot = F.one_hot(send(distances, self.device, torch.long), count).to(words.values.dtype)
        words = words.like(module.word(torch.cat([words.values, one_hot], 1)))
        query = module.query(self.word_vectors(batch.sentences).padded().sum(1))
        return module.capsules(words, query), words.mask.any(1)

    def encode(self, batch: Batch) -> Encoded:
        context = self.context_capsules(batch)
        states = self.encode_sentences(
            batch.sentences, lambda layer, states: self.encoder_context.layers[layer](states, *context)
        )
        return Encoded(batch, states.split())

    def extra_loss(self, batch: Batch, targets: Sequence[Tokens]) -> Tensor:
        """Reward a correlation between the capsules of a sentence and those of its translation."""
        source = self.source_summary(self.word_vectors(batch.sentences)).flatten(1).float()
        target = self.target_summary(self.word_vectors(targets, "target")).flatten(1).float()
        return -pearson(source[:, None], target[:, None]).sum()
