"""Our models under fairseq's interface, and building them from its flags."""

import logging
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from dataclasses import asdict, fields, replace
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, ClassVar, Literal, Union, get_args, get_origin, get_type_hints

from fairseq.models import ARCH_MODEL_REGISTRY, BaseFairseqModel, register_model, register_model_architecture
from torch import Tensor, nn

from dynfact.errors import DynfactError
from dynfact.models.config import AdapterConfig, ModelConfig, StackConfig, TransformerConfig
from dynfact.models.context.base import ARCHITECTURES, DocumentModel, build_model
from dynfact.models.context.blocks import Entry
from dynfact.models.importers.stock_vocabulary import lacks_codes
from dynfact.models.layers import ACTIVATIONS
from dynfact.models.loading import load_model
from dynfact.models.stored import is_our_checkpoint
from dynfact.models.vocabulary import Vocabulary
from dynfact.models.weights import read_torch_file

logger = logging.getLogger(__name__)


class FairseqDocumentModel(BaseFairseqModel):
    architecture: ClassVar[str]

    def __init__(self, network: DocumentModel, finetuning: bool = False, imported: bool = False) -> None:
        super().__init__()
        self.network, self.finetuning, self.imported = network, finetuning, imported

    @classmethod
    def add_args(cls, parser: ArgumentParser) -> None:
        _add_model_flags(parser, ARCHITECTURES[cls.architecture])

    @classmethod
    def build_model(cls, args: Namespace, task: Any) -> "FairseqDocumentModel":
        """Our tasks build their models themselves, so this is reached only from another task."""
        raise DynfactError(f"dynfact_{cls.architecture} needs --task document_translation or document_denoising")

    def forward(self, compute: Callable[[DocumentModel], Tensor]) -> Tensor:
        """A distributed wrapper has to see each pass, whichever task's it is."""
        return compute(self.network)

    def load_state_dict(self, state_dict: dict[str, Tensor], strict: bool = True, **_: Any) -> Any:
        if self.imported:  # a stock checkpoint, whose weights are here already under our names
            return None
        if self.finetuning:  # the checkpoint is the one this model was built on, and lacks only the new modules
            own = self.state_dict()
            state_dict = own | {name: weight for name, weight in state_dict.items() if name in own}
        try:
            return nn.Module.load_state_dict(self, state_dict, strict)
        except RuntimeError as error:
            raise DynfactError("the checkpoint's weights do not fit the model that the flags describe") from error


def register_architectures() -> None:
    """Register each architecture that fairseq does not know yet."""
    for architecture in ARCHITECTURES:
        name = f"dynfact_{architecture}"
        if name not in ARCH_MODEL_REGISTRY:
            register_model(name)(type(name, (FairseqDocumentModel,), {"architecture": architecture}))
            register_model_architecture(name, name)(lambda args: None)


# From `fairseq-train`'s flags to a model: from scratch, or on a trained one.

DROPOUTS = ("dropout", "attention_dropout", "activation_dropout")
_STACK_FLAGS = {"layers": "layers", "attention_heads": "heads", "ffn_embed_dim": "ffn_width"}
_SWITCHES = [
    "share_all_embeddings",
    "share_decoder_input_output_embed",
    "layernorm_embedding",
    "no_scale_embedding",
]
_SIDES = {"encoder": "max_source_positions", "decoder": "max_target_positions"}


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def _add_model_flags(parser: ArgumentParser, architecture: type[DocumentModel]) -> None:
    """fairseq leaves a flag of this group out of the result unless it was given."""
    parser.add_argument(
        "--pretrained", metavar="NAME", help="start from a Hugging Face model, a folder or a checkpoint"
    )
    parser.add_argument("--freeze-sentence-model", action="store_true", help="train only the context modules")
    parser.add_argument(
        "--context-start", type=float, metavar="ALPHA", help="how much new context modules count at first (default: 0)"
    )
    for side, length in _SIDES.items():
        for name in (*(f"{side}_{size}" for size in ("embed_dim", *_STACK_FLAGS)), length):
            parser.add_argument(flag_of(name), type=int, metavar="N", help="as in fairseq's transformer")
        for name in ("normalize_before", "learned_pos"):
            parser.add_argument(flag_of(f"{side}_{name}"), action="store_true", help="as in fairseq's transformer")
    for name in _SWITCHES:
        parser.add_argument(flag_of(name), action="store_true", help="as in fairseq's transformer")
    for name in DROPOUTS:
        parser.add_argument(flag_of(name), type=float, metavar="P", help="as in fairseq's transformer")
    parser.add_argument("--activation-fn", choices=list(ACTIVATIONS), help="as in fairseq's transformer")
    hints = get_type_hints(architecture.Options)
    for field in fields(architecture.Options):
        purpose = f"{field.metadata.get('help', '')} (default: {field.default})"
        parser.add_argument(flag_of(field.name), help=purpose, **_parsing(field.name, hints[field.name]))


def option_choices(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) is Literal else ()


def _parsing(name: str, hint: Any) -> dict[str, Any]:
    """How argparse is to read a field of an architecture's `Options`, by its annotation."""
    if choices := option_choices(hint):
        return {"type": type(choices[0]), "choices": choices}
    kinds = set(get_args(hint)) - {NoneType} if get_origin(hint) in (Union, UnionType) else {hint}
    if kinds == {bool}:
        return {"type": _boolean, "nargs": "?", "const": True, "metavar": "true|false"}
    if kinds not in ({int}, {float}, {str}):
        raise DynfactError(f"the option {name} must be a bool, int, float, str or Literal to become a flag, not {hint}")
    return {"type": kinds.pop()}


def _boolean(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise ArgumentTypeError(f"must be true or false, not {text}")
    return text.lower() == "true"


def build_from_flags(args: Namespace, name: str, vocabulary: Vocabulary, with_adapter: bool) -> DocumentModel:
    given, architecture = vars(args), ARCHITECTURES[name]
    options = {field.name: given[field.name] for field in fields(architecture.Options) if field.name in given}
    origin = _origin(args)
    pair = vocabulary.source.language, vocabulary.target.language
    base = load_model(origin, pair, any_pair=True, dictionaries=[Path(args.data)]) if origin else None
    if base is None:
        transformer = architecture.reshape_for_scratch(
            _scratch_config(given, vocabulary, architecture.scratch_pre_norm)
        )
        config = ModelConfig(transformer, name, options)
    else:
        config = _config_on(base, origin, given, name, options, vocabulary)
        if lacks_codes(vocabulary):
            vocabulary = base.vocabulary
    dropouts = {rate: given[rate] for rate in DROPOUTS if rate in given}
    if not all(0 <= rate < 1 for rate in dropouts.values()):
        raise DynfactError("a dropout rate must be 0 or more and below 1")
    config = replace(
        config,
        transformer=replace(config.transformer, **dropouts),
        options=asdict(architecture.Options(**config.options)),  # stored whole, so a new default changes no model
        piece_sentences=args.max_doc_sentences or config.piece_sentences,
        adapter=config.adapter if with_adapter else None,
    )
    if config.adapter and args.learn_adapt_rates:
        config = replace(config, adapter=replace(config.adapter, learnt_rates=True))
    model = build_model(config, vocabulary)
    if base is not None:
        own = model.state_dict()
        try:
            model.load_state_dict({key: it for key, it in base.state_dict().items() if key in own}, strict=False)
        except RuntimeError as error:
            raise DynfactError(
                f"--max-doc-sentences must stay {base.config.piece_sentences}, as in {origin}"
            ) from error
        if base.adapter and not with_adapter:
            logger.warning("leaving out the adapter of %s, which would not follow the encoders as they train", origin)
    if "context_start" in given:
        _open_new_context(model, base, args.context_start)
    if with_adapter:
        _ensure_adapter(model, args, trained=base is not None)
    _freeze(model, args, trained=base is not None)
    return model


def _origin(args: Namespace) -> str:
    """The trained model to start from, whichever of fairseq's flags or ours names it."""
    restored = args.restore_file if args.restore_file != "checkpoint_last.pt" else None
    if restored and not Path(restored).is_file():  # fairseq would start from scratch without a word
        raise DynfactError(f"cannot read checkpoint {restored}: no such file")
    if args.finetune_from_model and "pretrained" in args:
        raise DynfactError("--finetune-from-model and --pretrained both name a model to start from: give one")
    if continued := args.finetune_from_model or restored:
        refuse_stock(Path(continued))
    return continued or getattr(args, "pretrained", "")


def refuse_stock(path: Path) -> None:
    """fairseq's trainer would load the weights itself, under names that ours do not have."""
    if path.is_file() and not is_our_checkpoint(read_torch_file(path)):
        raise DynfactError(
            f"{path} is not a checkpoint of a dynfact architecture: "
            f"to start from it, pass --pretrained {path} and a new --save-dir"
        )


def _scratch_config(given: dict[str, Any], vocabulary: Vocabulary, pre_norm: bool) -> TransformerConfig:
    width = given.get("encoder_embed_dim", given.get("decoder_embed_dim", TransformerConfig.width))
    if given.get("decoder_embed_dim", width) != width:
        raise DynfactError("--encoder-embed-dim and --decoder-embed-dim must be equal")
    share_all = "share_all_embeddings" in given
    if share_all and vocabulary.source.pieces != vocabulary.target.pieces:
        raise DynfactError("--share-all-embeddings needs one vocabulary for both languages")

    def stack(side: str, **sizes: Any) -> StackConfig:
        sizes |= {ours: given[f"{side}_{flag}"] for flag, ours in _STACK_FLAGS.items() if f"{side}_{flag}" in given}
        norm_first = pre_norm or f"{side}_normalize_before" in given
        return StackConfig(
            pre_norm=norm_first,
            final_norm=norm_first,
            positions="learned" if f"{side}_learned_pos" in given else "sinusoidal",
            max_positions=given.get(_SIDES[side], StackConfig.max_positions),
            **sizes,
        )

    encoder = stack("encoder")
    return TransformerConfig(
        source_vocab=len(vocabulary.source.pieces),
        target_vocab=len(vocabulary.target.pieces),
        width=width,
        encoder=encoder,
        decoder=stack("decoder", heads=encoder.heads, ffn_width=encoder.ffn_width),
        embedding_norm="layernorm_embedding" in given,
        activation=given.get("activation_fn", "relu"),
        scale_embedding="no_scale_embedding" not in given,
        share_source_target=share_all,
        share_target_output=share_all or "share_decoder_input_output_embed" in given,
    )


def shape_as_flags(config: TransformerConfig) -> dict[str, Any]:
    flags = {
        "share_all_embeddings": config.share_source_target and config.share_target_output,
        "share_decoder_input_output_embed": config.share_target_output,
        "layernorm_embedding": config.embedding_norm,
        "no_scale_embedding": not config.scale_embedding,
        "activation_fn": config.activation,
    }
    for side, length in _SIDES.items():
        stack = getattr(config, side)
        flags |= {f"{side}_{flag}": getattr(stack, ours) for flag, ours in _STACK_FLAGS.items()}
        flags |= {
            f"{side}_embed_dim": config.width,
            f"{side}_normalize_before": stack.pre_norm,
            f"{side}_learned_pos": stack.positions == "learned",
            length: stack.max_positions,
        }
    return flags


def _config_on(
    base: DocumentModel,
    origin: str,
    given: dict[str, Any],
    name: str,
    options: dict[str, Any],
    vocabulary: Vocabulary,
) -> ModelConfig:
    if not vocabulary.same_ids(base.vocabulary):
        raise DynfactError(f"the data has another vocabulary than {origin}: prepare it with --pretrained {origin}")
    config = base.config
    fixed = shape_as_flags(config.transformer)
    if config.architecture == name:
        # HAN's joint model starts from its encoder or decoder variant.
        growing = {"context_side": "joint"} if name == "han" and options.get("context_side") == "joint" else {}
        if name == "concat" and "target_context" in options:  # no weight depends on it
            config = replace(config, options=config.options | {"target_context": options["target_context"]})
        fixed |= config.options | growing
        if config.options != config.options | growing:
            config = replace(config, options=config.options | growing, adapter=None)
    elif config.architecture == "sentence":
        config = replace(config, architecture=name, options=options, blended=True, adapter=None)
    else:
        raise DynfactError(f"{origin} is a {config.architecture} model: pass --arch dynfact_{config.architecture}")
    for flag, value in fixed.items():
        if given.get(flag, value) != value:
            raise DynfactError(f"{flag_of(flag)} cannot change {origin}, where it is {value}")
    return config


def _open_new_context(model: DocumentModel, base: DocumentModel | None, alpha: float) -> None:
    if not 0 <= alpha <= 1:
        raise DynfactError(f"--context-start must be from 0 to 1, not {alpha}")
    trained = dict(base.named_modules()) if base else {}
    entries = [it for name, it in model.named_modules() if isinstance(it, Entry) and name not in trained]
    alphas = [entry.alpha for entry in entries if entry.alpha is not None]
    if not alphas:
        raise DynfactError("--context-start needs context modules that are being added to a --pretrained model")
    for own in alphas:
        nn.init.constant_(own, alpha)


def _ensure_adapter(model: DocumentModel, args: Namespace, trained: bool) -> None:
    existing = model.config.adapter
    default = existing or AdapterConfig(model.config.transformer.decoder.layers, learnt_rates=args.learn_adapt_rates)
    wanted = replace(
        default, layers=args.adapter_layers or default.layers, shares=args.adapter_shares or default.shares
    )
    if existing is None:
        adapter = model.add_adapter(wanted)
        if trained:
            adapter.copy_decoder(model.transformer)
    elif wanted != existing:
        raise DynfactError(
            f"the model's adapter has {existing.layers} layers and shares {existing.shares}, which is fixed"
        )


def _freeze(model: DocumentModel, args: Namespace, trained: bool) -> None:
    for flag in ("freeze_translator", "freeze_sentence_model"):
        if getattr(args, flag, False) and not trained:
            raise DynfactError(f"{flag_of(flag)} needs a trained model: pass --pretrained")
    if getattr(args, "freeze_sentence_model", False):
        model.transformer.requires_grad_(False)
    if getattr(args, "freeze_translator", False):
        for name, weight in model.named_parameters():
            weight.requires_grad_(name.startswith("adapter."))
    if not any(weight.requires_grad for weight in model.parameters()):
        raise DynfactError(f"--freeze-sentence-model leaves a {model.config.architecture} model nothing to train")
