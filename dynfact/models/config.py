"""Everything that decides a model's shape. It is stored with the weights."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from dynfact.errors import DynfactError

Positions = Literal["sinusoidal", "marian", "learned", "relative", "none"]
SharedEncoders = Literal["both", "sentence", "context"]


@dataclass(frozen=True)
class StackConfig:
    """The encoder or the decoder."""

    layers: int = 6
    heads: int = 8
    ffn_width: int = 2048
    pre_norm: bool = False
    final_norm: bool = False
    positions: Positions = "sinusoidal"
    max_positions: int = 1024
    self_attention: bool = True
    """False where a context architecture brings its own."""


@dataclass(frozen=True)
class TransformerConfig:
    """The defaults are those of fairseq's `transformer`."""

    source_vocab: int
    target_vocab: int
    width: int = 512
    head_width: int | None = None
    """Width of one attention head, where it is not width / heads."""
    encoder: StackConfig = StackConfig()
    decoder: StackConfig = StackConfig()
    norm: Literal["layer", "rms"] = "layer"
    norm_eps: float = 1e-5
    embedding_norm: bool = False
    position_offset: int = 2
    relative_buckets: int = 32
    relative_distance: int = 128
    activation: str = "relu"
    gated_ffn: bool = False
    bias: bool = True
    scale_attention: bool = True
    scale_embedding: bool = True
    scale_output: bool = False
    output_bias: bool = False
    share_source_target: bool = False
    share_target_output: bool = False
    dropout: float = 0.1
    attention_dropout: float = 0.0
    activation_dropout: float = 0.0

    def __post_init__(self) -> None:
        for stack in (self.encoder, self.decoder):
            if min(self.width, stack.layers, stack.heads, stack.ffn_width) < 1:
                raise DynfactError("a model's width and its numbers of layers and heads must be positive")
            if self.head_width is None and self.width % stack.heads:
                raise DynfactError(f"a width of {self.width} cannot be divided among {stack.heads} heads")


@dataclass(frozen=True)
class AdapterConfig:
    layers: int
    shares: SharedEncoders = "both"
    learnt_rates: bool = False
    """Whether each tensor of the shared encoders has its own factor on the adaptation's rate."""


@dataclass(frozen=True)
class ModelConfig:
    transformer: TransformerConfig
    architecture: str = "sentence"
    options: dict[str, Any] = field(default_factory=dict)
    """The fields of the architecture's own `Options`."""
    blended: bool = False
    """True when the context blocks were added to a trained model, and so start as a no-op."""
    adapter: AdapterConfig | None = None
    piece_sentences: int = 30
    """The most sentences of one document that the model saw at once in training."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "ModelConfig":
        stacks = {side: StackConfig(**stored["transformer"][side]) for side in ("encoder", "decoder")}
        transformer = TransformerConfig(**stored["transformer"] | stacks)
        adapter = stored["adapter"] and AdapterConfig(**stored["adapter"])
        fields: dict[str, Any] = stored | {"transformer": transformer, "adapter": adapter}
        return cls(**fields)
