"""Marian, M2M100 (and so NLLB) and mBART, which transformers lays out alike."""

from typing import Any

from dynfact.models.config import Positions, StackConfig, TransformerConfig
from dynfact.models.importers.renaming import FAIRSEQ_LAYER_RULES, Rules, activation, rename, sharing
from dynfact.models.weights import Weights

_POSITIONS: dict[str, Positions] = {"marian": "marian", "m2m_100": "sinusoidal", "mbart": "learned"}
_RULES: Rules = [
    (r"^shared\.weight", "source_embedding"),
    (r"^lm_head\.weight", "output_embedding"),
    (r"^final_logits_bias", "output_bias"),
    *FAIRSEQ_LAYER_RULES,
]


def target_vocab(config: Any) -> int:
    separate = not getattr(config, "share_encoder_decoder_embeddings", True)
    return config.decoder_vocab_size if separate else config.vocab_size


def _tied(config: Any, original: Weights) -> Weights:
    """With one copy of each table that the configuration ties. Older conversions also hold a stale output table."""
    weights = {name.removeprefix("model."): weight for name, weight in original.items()}
    is_shared = getattr(config, "share_encoder_decoder_embeddings", True)
    inputs = ["shared.weight", "encoder.embed_tokens.weight"] * is_shared + ["decoder.embed_tokens.weight"]
    if getattr(config, "tie_word_embeddings", True):
        tables = [weights.pop(name) for name in [*inputs, "lm_head.weight"] if name in weights]
    else:
        tables = [weights[name] for name in inputs if name in weights]
    return {inputs[0]: tables[0], **weights} if tables else weights


def convert(config: Any, original: Weights) -> tuple[TransformerConfig, Weights]:
    """`config` has the fields of transformers' own."""
    family, positions = config.model_type, _POSITIONS[config.model_type]
    weights = rename(
        _tied(config, original), _RULES if positions == "learned" else [("embed_positions", None), *_RULES]
    )
    if has_bias := "transformer.output_bias" in weights:
        weights["transformer.output_bias"] = weights["transformer.output_bias"].flatten()
    encoder, decoder = (
        StackConfig(
            layers=getattr(config, f"{side}_layers"),
            heads=getattr(config, f"{side}_attention_heads"),
            ffn_width=getattr(config, f"{side}_ffn_dim"),
            pre_norm=family != "marian",
            final_norm=family != "marian",
            positions=positions,
            max_positions=config.max_position_embeddings,
        )
        for side in ("encoder", "decoder")
    )
    ours = TransformerConfig(
        source_vocab=config.vocab_size,
        target_vocab=target_vocab(config),
        width=config.d_model,
        encoder=encoder,
        decoder=decoder,
        embedding_norm=family == "mbart",
        position_offset={"marian": 0, "m2m_100": config.pad_token_id + 1, "mbart": 2}[family],
        activation=activation(config.activation_function),
        scale_embedding=config.scale_embedding,
        output_bias=has_bias,
        dropout=config.dropout,
        attention_dropout=config.attention_dropout,
        activation_dropout=config.activation_dropout,
        **sharing(weights),
    )
    return ours, weights
