"""The interface that every architecture meets. As it stands, it is the sentence-level model."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, TypeVar, get_args

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dynfact.errors import DynfactError
from dynfact.models.adapter import Adapter, Decoded
from dynfact.models.batch import Batch, Encoded, History, Tokens
from dynfact.models.config import AdapterConfig, ModelConfig, TransformerConfig
from dynfact.models.ragged import Ragged
from dynfact.models.stacks import Fusion
from dynfact.models.state import DecoderState
from dynfact.models.transformer import Transformer
from dynfact.models.vocabulary import Vocabulary

HistoryKind = Literal["none", "draft", "sequential"]

ARCHITECTURES: dict[str, type["DocumentModel"]] = {}

_GROUPS = {
    "sentence_encoder": "transformer.encoder.",
    "context_encoder": "encoder_context.",
    "decoder": "transformer.decoder.",
    "decoder_context": "decoder_context.",
    "adapter": "adapter.",
}


def option(default: Any, help: str) -> Any:
    """A field of an architecture's `Options`, and so a flag of `fairseq-train`."""
    return field(default=default, metadata={"help": help})


class DocumentModel(nn.Module):
    """A Transformer, its vocabulary, and whatever lets it see beyond the sentence.

    An architecture makes its modules in `build`, under `encoder_context` and `decoder_context`, and
    overrides `encode`, or `start` and `decode`.
    """

    @dataclass(frozen=True)
    class Options:
        pass

    scratch_pre_norm: ClassVar[bool] = False
    """Whether the published model is pre-norm."""

    history: HistoryKind = "none"
    """Which translations the decoder sees: none, a first pass over all sentences, or its own earlier ones."""
    recurrent: bool = False
    """True if what is remembered of a sentence depends on what was remembered before it."""
    window: int | None = 0
    """How many earlier sentences the model reads; None if it reads the whole piece."""
    may_stray: bool = False
    """True if nothing marks where the sentence begins, so that its translation is to be checked against a draft."""
    cues: re.Pattern[str] | None = None
    """If set, context is read by default, but only for a sentence in which this is found."""

    def __init__(self, config: ModelConfig, vocabulary: Vocabulary, transformer: Transformer | None = None) -> None:
        super().__init__()
        self.config, self.vocabulary = config, vocabulary
        self.options: Any = self.Options(**config.options)
        self.transformer = transformer or Transformer(config.transformer)
        self.adapter: Adapter | None = None
        self.build()
        self._check_history()
        if config.adapter:
            self.add_adapter(config.adapter)

    def _check_history(self) -> None:
        """Either mistake would leave the decoder with no earlier translation, and without a sign of it."""
        name = type(self).__name__
        if self.history not in get_args(HistoryKind):
            raise DynfactError(
                f"{name}.history must be one of {', '.join(get_args(HistoryKind))}, not {self.history!r}"
            )
        if self.history != "none" and self.window == 0:
            raise DynfactError(f"{name} has a history, so it must set its window: a number of sentences, or None")

    @classmethod
    def reshape_for_scratch(cls, config: TransformerConfig) -> TransformerConfig:
        """Change the Transformer itself, where the published model does."""
        return config

    def build(self) -> None:
        """Make the context modules."""

    @property
    def has_static_decoder(self) -> bool:
        """Whether `decode` reads nothing back from the device, and changes no state but the Transformer's own.

        A GPU then records a step of the search once, and replays it. An architecture with its own `decode` must say so.
        """
        return type(self).decode is DocumentModel.decode

    def wants_context(self, sentence: Tokens) -> bool:
        return not self.cues or bool(self.cues.search(self.vocabulary.source.decode(sentence)))

    def encode(self, batch: Batch) -> Encoded:
        return Encoded(batch, self.encode_sentences(batch.sentences).split())

    def source_states(self, encoded: Encoded, rows: Sequence[int], history: History | None) -> Ragged:
        return Ragged.join([encoded.states[row] for row in rows])

    def start(self, encoded: Encoded, rows: Sequence[int], history: History) -> DecoderState:
        """Get ready to decode some rows."""
        return self.transformer.decoder.start(self.source_states(encoded, rows, history))

    def prefix(self, encoded: Encoded, row: int, history: History) -> list[int]:
        """What the decoder reads before it predicts the row's first token."""
        return self.vocabulary.target_start

    def decode(self, tokens: Ragged, state: DecoderState) -> Decoded:
        """Go on from `state`, by one token or by many."""
        return Decoded(self.transformer.decoder(self.transformer.embed_target(tokens), state)[0])

    def logits(self, features: Tensor) -> Tensor:
        return self.transformer.logits(features)

    def logits_to_score(self, features: Tensor, tokens: Tensor) -> Tensor:
        """predictions × vocabulary, for scoring a given token in each, however unlikely it is."""
        return self.transformer.make_exact(self.logits(features), features, tokens)

    def remember(self, history: History, encoded: Encoded, translations: dict[int, Tokens]) -> None:
        """Force-decode finished sentences, given by row, and add them to `history`."""
        if translations:
            with torch.no_grad():
                self.force(encoded, translations, history, remember=True)

    def extra_loss(self, batch: Batch, targets: Sequence[Tokens]) -> Tensor | None:
        """A term of the training loss beside the likelihood, summed over sentences."""
        return None

    def forward(self, batch: Batch, targets: Sequence[Tokens], drafts: dict[int, Tokens] | None = None) -> Tensor:
        """Teacher forcing: predictions × width, for each row's tokens and then its end marker."""
        encoded, history, references = self.encode(batch), History(), dict(enumerate(targets))
        if self.recurrent:
            features: dict[int, Tensor] = {}
            for rows in batch.steps():
                features |= self.force(encoded, {row: targets[row] for row in rows}, history, remember=True)
        else:
            if self.history != "none":
                self.remember(history, encoded, references if drafts is None else drafts)
            features = self.force(encoded, references, history)
        return torch.cat([features[row] for row in batch.rows])

    def force(
        self, encoded: Encoded, targets: dict[int, Tokens], history: History, remember: bool = False
    ) -> dict[int, Tensor]:
        """Teacher forcing of some rows: for each, (tokens + 1) × width."""
        inputs = [[*self.prefix(encoded, row, history), *target] for row, target in targets.items()]
        tokens = Ragged.of_tokens(inputs, self.device)
        decoded = self.decode(tokens, self.start(encoded, list(targets), history))

        def predictions(values: Tensor) -> dict[int, Tensor]:
            counts = [len(target) + 1 for target in targets.values()]
            return dict(zip(targets, tokens.like(values).endings(counts).split(counts), strict=True))

        if remember:
            history.tokens |= targets
            if decoded.memorable is not None:
                history.states |= predictions(decoded.memorable.detach())
        return predictions(decoded.features.values)

    def encode_sentences(self, sentences: Sequence[Tokens], fuse: Fusion | None = None) -> Ragged:
        """Run the sentence encoder, with the model's markers around each sentence."""
        tokens = Ragged.of_tokens([self.vocabulary.frame(sentence) for sentence in sentences], self.device)
        return self.transformer.encoder(self.transformer.embed_source(tokens), fuse)

    def without_markers(self, states: Tensor) -> Tensor:
        """From one sentence's encoder states (tokens × width), drop those of the model's markers."""
        return states[len(self.vocabulary.source_prefix) : len(states) - len(self.vocabulary.source_suffix)]

    def word_vectors(self, sentences: Sequence[Tokens], side: Literal["source", "target"] = "source") -> Ragged:
        """Embeddings at the scale that a new block expects, whatever the pretrained model's is."""
        embed = self.transformer.embed_source if side == "source" else self.transformer.embed_target
        vectors = embed(Ragged.of_tokens(sentences, self.device))
        return vectors.like(self.at_unit_scale(vectors.values))

    def at_unit_scale(self, states: Tensor) -> Tensor:
        if self.config.blended:
            states = F.rms_norm(states.float(), states.shape[-1:], eps=1e-8)
        return states.to(self.transformer.source_embedding.dtype)

    @property
    def device(self) -> torch.device:
        return self.transformer.source_embedding.device

    @property
    def max_source_tokens(self) -> int:
        return self.config.transformer.encoder.max_positions - len(self.vocabulary.frame([]))

    @property
    def max_target_tokens(self) -> int:
        return self.config.transformer.decoder.max_positions - len(self.vocabulary.target_start)

    def parameter_groups(self) -> dict[str, dict[str, nn.Parameter]]:
        """Named weights by role. The embedding tables belong to no group, since both sides may use them."""
        named = dict(self.named_parameters())
        return {
            group: {name: weight for name, weight in named.items() if name.startswith(prefix)}
            for group, prefix in _GROUPS.items()
        }

    def encoder_parameters(self, which: str = "both") -> dict[str, nn.Parameter]:
        """The weights of the `sentence` encoder, the `context` encoder, or `both`."""
        groups = self.parameter_groups()
        if which == "both":
            return groups["sentence_encoder"] | groups["context_encoder"]
        return groups[f"{which}_encoder"]

    def add_adapter(self, config: AdapterConfig) -> Adapter:
        shared = self.encoder_parameters(config.shares)
        if not shared:
            raise DynfactError(f"this {self.config.architecture} model has no context encoder to share")
        unshared = {name: weight for name, weight in self.encoder_parameters().items() if name not in shared}
        self.config = replace(self.config, adapter=config)
        self.adapter = Adapter(self.transformer, config, len(shared), unshared)
        return self.adapter

    def recast(self, architecture: str, **options: Any) -> "DocumentModel":
        """The same Transformer, not a copy, under an architecture that has no weights of its own."""
        config = replace(self.config, architecture=architecture, options=options, adapter=None)
        model = build_model(config, self.vocabulary, self.transformer)
        model.training = self.training
        return model


Architecture = TypeVar("Architecture", bound=type[DocumentModel])


def register(name: str) -> Callable[[Architecture], Architecture]:
    """Make an architecture loadable, and known to fairseq as `dynfact_NAME`."""

    def add(architecture: Architecture) -> Architecture:
        if name in ARCHITECTURES:
            raise DynfactError(f"there is already an architecture called {name}")
        ARCHITECTURES[name] = architecture
        return architecture

    return add


register("sentence")(DocumentModel)


def build_model(config: ModelConfig, vocabulary: Vocabulary, transformer: Transformer | None = None) -> DocumentModel:
    if config.architecture not in ARCHITECTURES:
        raise DynfactError(f"unknown architecture {config.architecture}: pass the --user-dir that defines it")
    return ARCHITECTURES[config.architecture](config, vocabulary, transformer)
