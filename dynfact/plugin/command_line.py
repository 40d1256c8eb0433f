"""The tasks' own flags, and what is checked and filled in as soon as a command line has been read."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Collection
from pathlib import Path
from typing import Any, get_args

from fairseq.dataclass.configs import GenerationConfig

from dynfact.adaptation.denoising.settings import Denoising
from dynfact.adaptation.flags import add_flags
from dynfact.adaptation.retrieval.settings import Retrieval
from dynfact.data.prepared import PreparedData
from dynfact.decoding.settings import SearchSettings
from dynfact.errors import DynfactError
from dynfact.models.config import SharedEncoders
from dynfact.plugin import criterion, muon
from dynfact.plugin.checkpoints import check_paths, parsed_overrides
from dynfact.plugin.model import flag_of
from dynfact.plugin.preprocessed import is_preprocessed
from dynfact.plugin.stock_flags import Program, refuse, refuse_unsupported

_OF_THE_ADAPTER = ("adapter_layers", "adapter_shares", "learn_adapt_rates")


def program_of(parser: ArgumentParser) -> Program:
    """fairseq does not tell a task which program is running, but its flags do."""
    marks: dict[str, Program] = {"--buffer-size": "interactive", "--beam": "generate", "--path": "validate"}
    return next((program for flag, program in marks.items() if flag in parser._option_string_actions), "train")


def defaults_of(parser: ArgumentParser) -> dict[str, Any]:
    return {action.dest: action.default for action in parser._actions}


def changed(values: dict[str, Any], defaults: dict[str, Any]) -> list[str]:
    """The names of the values that are not their defaults. argparse reads a default that is text as it does a flag."""
    return [name for name, value in values.items() if name in defaults and defaults[name] not in (value, str(value))]


def add_task_flags(parser: ArgumentParser, trains_adapter: bool) -> set[str]:
    """Returns the names of the new flags."""
    stock = defaults_of(parser)
    parser.add_argument("data", help="a folder from dynfact prepare or fairseq-preprocess")
    parser.add_argument("-s", "--source-lang", default="", help="checked against the data")
    parser.add_argument("-t", "--target-lang", default="", help="checked against the data")
    parser.set_defaults(
        criterion=criterion.NAME,
        scoring=None,
        required_batch_size_multiple=1,  # fairseq's 8 would cut documents for no gain
        # Every rank must see the file anyway, and broadcasting it would need free unpickling.
        load_checkpoint_on_all_dp_ranks=True,
    )
    if "beam" in stock:
        _add_generation_flags(parser)
    else:
        _add_training_flags(parser)
        if trains_adapter:
            _add_adapter_flags(parser)
    return defaults_of(parser).keys() - stock.keys()


def _add_generation_flags(parser: ArgumentParser) -> None:
    parser.set_defaults(max_len_a=None, max_len_b=None)
    parser.add_argument("--context", type=int, metavar="N", help="previous sentences to read")
    parser.add_argument(
        "--beam-margin", type=float, metavar="NATS", help="drop hypotheses this far behind; inf keeps them all"
    )
    parser.add_argument(
        "--adapt-memory",
        metavar="SPLIT",
        help="adapt each document to this split's pairs; --memory-by is then both, unless the model denoises",
    )
    add_flags(parser, Retrieval)
    add_flags(parser, Denoising)
    parser.add_argument(
        "--adapt-to-another", action="store_true", help="a control: adapt to the document half the split away"
    )
    parser.add_argument(
        "--adapt-feedback", metavar="own|FILE", help="train on the adapter's answers, or on corrected ones"
    )
    parser.add_argument("--adapt-feedback-sheet", metavar="FILE", help="write the adapter's answers for correction")


def _add_training_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--max-doc-sentences", type=_positive, metavar="N", help="sentences in a piece (default: 30)")
    parser.add_argument("--label-smoothing", type=float, default=0.0, metavar="P", help="default: 0")
    parser.add_argument("--eval-bleu", action="store_true", help="also report BLEU in validation")
    parser.add_argument("--eval-bleu-args", default="{}", metavar="JSON", help='search flags, as in {"beam": 1}')
    parser.add_argument("--eval-bleu-print-samples", action="store_true", help="log a translation of each batch")
    parser.add_argument("--eval-bleu-detok", metavar="NAME", help="for data from fairseq-preprocess: moses")
    parser.add_argument("--eval-bleu-detok-args", default="{}", metavar="JSON", help="that tokenizer's settings")
    parser.add_argument("--eval-bleu-remove-bpe", nargs="?", const="@@ ", metavar="MARK", help="as --remove-bpe")


def _add_adapter_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--freeze-translator", action="store_true", help="train the adapter's decoder alone")
    parser.add_argument("--adapter-layers", type=_positive, metavar="N", help="default: as many as the decoder")
    parser.add_argument("--adapter-shares", choices=get_args(SharedEncoders), help="encoders to share (default: both)")
    parser.add_argument("--noise", choices=["denoise", "masked"], default="denoise", help="the reconstruction task")
    parser.add_argument("--rehearse", action="store_true", help="train for the translation loss after an update")
    parser.add_argument("--learn-adapt-rates", action="store_true", help="with --rehearse: a rate for each tensor")
    add_flags(parser, Denoising, only=("copies", "share", "select", "modules", "layers", "lr", "clip", "dropout"))


def _positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def finish_when_parsed(parser: ArgumentParser, own: Collection[str]) -> None:
    """By the time of the task's set-up, fairseq has overwritten some flags, failed on others and opened its output."""
    parse = parser.parse_known_args

    def parse_and_finish(*words: Any, **options: Any) -> tuple[Namespace, list[str]]:
        args, unknown = parse(*words, **options)
        _check_flags(parser, args, own)
        _fill_defaults(args)
        if (program := program_of(parser)) != "train":
            _check_inputs(args, program)
        return args, unknown

    vars(parser)["parse_known_args"] = parse_and_finish


def _check_flags(parser: ArgumentParser, args: Namespace, own: Collection[str]) -> None:
    program, defaults = program_of(parser), defaults_of(parser)
    given = changed(vars(args), defaults)
    if program != "train":
        # fairseq-generate has an --arch, wav2vec2 by default, so it takes that model's flags, such as --dropout.
        for name in given:
            if name in ("arch", *_OF_THE_ADAPTER) or defaults[name] is SUPPRESS:
                refuse(flag_of(name), "the model comes from its checkpoint; use --model-overrides")
    refuse_unsupported(args, given, program, own)
    if "sacrebleu" in given and args.scoring not in (None, "sacrebleu"):
        raise DynfactError(f"--sacrebleu cannot be used with --scoring {args.scoring}")


def _fill_defaults(args: Namespace) -> None:
    """Some depend on the kind of data. That of `fairseq-preprocess` keeps fairseq's own."""
    if is_preprocessed(Path(args.data)):
        scoring = "sacrebleu" if getattr(args, "sacrebleu", False) else "bleu"
        defaults = scoring, GenerationConfig.max_len_a, GenerationConfig.max_len_b
    else:
        defaults = "sacrebleu", SearchSettings.max_length_a, SearchSettings.max_length_b
    for name, default in zip(("scoring", "max_len_a", "max_len_b"), defaults, strict=True):
        if getattr(args, name, default) is None:
            setattr(args, name, default)
    if args.optimizer == muon.NAME:  # it needs each matrix, and --fp16 would give it one flat tensor
        args.fp16_no_flatten_grads = True


def _check_inputs(args: Namespace, program: Program) -> None:
    parsed_overrides(args.model_overrides)
    check_paths(args.path, is_generating=program != "validate")
    if not is_preprocessed(Path(args.data)):
        PreparedData(Path(args.data))
        if args.scoring == "bleu":
            raise DynfactError("--scoring bleu would count subwords: leave it out to get sacreBLEU on plain text")
