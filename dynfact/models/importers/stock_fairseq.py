"""Checkpoints of fairseq's own `transformer`, read without fairseq."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dynfact.errors import DynfactError
from dynfact.models.config import ModelConfig, StackConfig, TransformerConfig
from dynfact.models.context.base import DocumentModel
from dynfact.models.importers.renaming import FAIRSEQ_LAYER_RULES, Rules, activation, rename, sharing
from dynfact.models.importers.stock_vocabulary import read_vocabulary
from dynfact.models.weights import assemble

_UNSUPPORTED = [
    "adaptive_input",
    "adaptive_softmax_cutoff",
    "cross_self_attention",
    "no_cross_attention",
    "base_layers",
]
_RULES: Rules = [
    (r"\.version$|\._float_tensor$", None),
    (r"^encoder\.layers\.\d+\.\w+_(weight|bias)$", None),  # the fast path's copies
    (r"^decoder\.(output_projection\.weight|embed_out)", "output_embedding"),
    *FAIRSEQ_LAYER_RULES,
]


def load(
    checkpoint: dict[str, Any], path: Path, pair: tuple[str, str] | None, folders: Sequence[Path] = ()
) -> DocumentModel:
    """A checkpoint holds no dictionaries or codes. They are sought beside it, in its data, and in the `folders`."""
    saved = checkpoint.get("cfg") or {"model": checkpoint.get("args")}
    if "model" not in checkpoint or not isinstance(saved, dict) or not saved.get("model"):
        raise DynfactError(f"{path} is not a fairseq checkpoint")
    args = _flatten(saved.get("task")) | _flatten(saved["model"])
    name = args.get("arch") or args.get("_name")
    if not str(name).startswith("transformer") or str(name).startswith(("transformer_lm", "transformer_xl")):
        raise DynfactError(f"{path} is a fairseq {name} model, which is not supported: only transformer is")
    for feature in filter(args.get, _UNSUPPORTED):
        raise DynfactError(f"{path} was trained with --{feature.replace('_', '-')}, which is not supported")
    if args["encoder_embed_dim"] != args["decoder_embed_dim"]:
        raise DynfactError(f"{path} has an encoder and a decoder of different widths, which is not supported")

    # Like fairseq, take languages that were not given in training from the names of the data's files.
    named = (file.name.split(".")[1].split("-") for file in _data_folder(path, args).glob("*.*-*.*.idx"))
    asked = next(named, None) or pair or ("", "")
    languages = args.get("source_lang") or asked[0], args.get("target_lang") or asked[1]
    if not all(languages):
        raise DynfactError(f"{path} does not name its languages: pass -s and -t")
    vocabulary = read_vocabulary([path.parent, _data_folder(path, args), *folders], languages, path)
    weights = rename(checkpoint["model"], _RULES)
    config = TransformerConfig(
        source_vocab=len(vocabulary.source.pieces),
        target_vocab=len(vocabulary.target.pieces),
        width=args["encoder_embed_dim"],
        encoder=_stack(args, "encoder", "transformer.encoder.final_norm.weight" in weights),
        decoder=_stack(args, "decoder", "transformer.decoder.final_norm.weight" in weights),
        embedding_norm=bool(args.get("layernorm_embedding")),
        activation=activation(args.get("activation_fn", "relu")),
        scale_embedding=not args.get("no_scale_embedding"),
        dropout=args["dropout"],
        attention_dropout=args.get("attention_dropout", 0.0),
        activation_dropout=args.get("activation_dropout", 0.0),
        **sharing(weights),
    )
    return assemble(ModelConfig(config), vocabulary, weights, path)


def _flatten(settings: Namespace | dict[str, Any] | None) -> dict[str, Any]:
    """Hydra nests `encoder.layers` where the command line has `encoder_layers`."""
    flat: dict[str, Any] = {}
    for name, value in (vars(settings) if isinstance(settings, Namespace) else settings or {}).items():
        flat |= {f"{name}_{key}": inner for key, inner in value.items()} if isinstance(value, dict) else {name: value}
    return flat


def _stack(args: dict[str, Any], side: str, final_norm: bool) -> StackConfig:
    unplaced, learned = args.get("no_token_positional_embeddings"), args.get(f"{side}_learned_pos")
    return StackConfig(
        layers=args[f"{side}_layers"],
        heads=args[f"{side}_attention_heads"],
        ffn_width=args[f"{side}_ffn_embed_dim"],
        pre_norm=bool(args.get(f"{side}_normalize_before")),
        final_norm=final_norm,
        positions="none" if unplaced else "learned" if learned else "sinusoidal",
        max_positions=args.get("max_source_positions" if side == "encoder" else "max_target_positions") or 1024,
    )


def _data_folder(path: Path, args: dict[str, Any]) -> Path:
    return Path(str(args.get("data", path.parent)).split(":")[0])
