"""T5 and its later gated variants, among them mT5 and MADLAD-400."""

from typing import Any

from dynfact.models.config import StackConfig, TransformerConfig
from dynfact.models.importers.renaming import Rules, activation, rename, sharing
from dynfact.models.weights import Weights

_RULES: Rules = [
    (r"EncDecAttention\.relative_attention_bias", None),  # stored by early versions, never used
    (r"block\.0\.layer\.0\.SelfAttention\.relative_attention_bias", "positions.table"),
    (r"\.block\.", ".layers."),
    (r"layer\.0\.SelfAttention", "self_attention"),
    (r"layer\.0\.layer_norm", "self_residual.norm"),
    (r"layer\.1\.EncDecAttention", "source_attention"),
    (r"^(decoder.*)layer\.1\.layer_norm", r"\1source_residual.norm"),
    (r"layer\.\d\.layer_norm", "ffn_residual.norm"),
    (r"layer\.\d\.DenseReluDense\.wi_1", "ffn.gated"),
    (r"layer\.\d\.DenseReluDense\.wi(_0)?", "ffn.expand"),
    (r"layer\.\d\.DenseReluDense\.wo", "ffn.contract"),
    (r"\.([qkv])\.weight", r".\1_proj.weight"),
    (r"\.o\.weight", ".out_proj.weight"),
    (r"final_layer_norm", "final_norm"),
    (r"^(shared|encoder\.embed_tokens)\.weight", "source_embedding"),
    (r"^decoder\.embed_tokens\.weight", "target_embedding"),
    (r"^lm_head\.weight", "output_embedding"),
]


def convert(config: Any, original: Weights) -> tuple[TransformerConfig, Weights]:
    """`config` has the fields of transformers' own."""
    if "shared.weight" not in original and "decoder.embed_tokens.weight" in original:
        original = {"shared.weight": original["decoder.embed_tokens.weight"], **original}  # as MADLAD-400 is stored
    weights = rename(original, _RULES)
    # transformers says of every mT5 that its embeddings are tied, which for T5 would mean a scaled output.
    is_scaled = config.model_type == "t5" and getattr(config, "scale_decoder_outputs", config.tie_word_embeddings)
    length = getattr(config, "n_positions", 512)
    encoder, decoder = (
        StackConfig(layers, config.num_heads, config.d_ff, True, True, "relative", length)
        for layers in (config.num_layers, config.num_decoder_layers)
    )
    ours = TransformerConfig(
        source_vocab=config.vocab_size,
        target_vocab=config.vocab_size,
        width=config.d_model,
        head_width=config.d_kv,
        encoder=encoder,
        decoder=decoder,
        norm="rms",
        norm_eps=config.layer_norm_epsilon,
        relative_buckets=config.relative_attention_num_buckets,
        relative_distance=config.relative_attention_max_distance,
        activation=activation(config.dense_act_fn),
        gated_ffn=config.is_gated_act,
        bias=False,
        scale_attention=False,
        scale_embedding=False,
        scale_output=is_scaled,
        dropout=config.dropout_rate,
        attention_dropout=config.dropout_rate,
        activation_dropout=config.dropout_rate,
        **sharing(weights),
    )
    return ours, weights
