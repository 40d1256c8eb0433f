"""Teach a model a translation memory, or to learn terms quickly."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

from dynfact.adaptation.adadpi.settings import TermLearning, Update, with_tuned_settings
from dynfact.adaptation.flags import add_flags, given_flags
from dynfact.cli.common import add_glossary, add_languages, add_user_dir, import_user_dir, print_result
from dynfact.errors import DynfactError
from dynfact.storage import atomic_folder, check_new_folder
from dynfact.tuning.settings import METHODS, MemoryTuning, Tuning

_OBJECTIVES = {"sft": "loss", "dpo": "DPO loss", "grpo": "reward", "dapo": "reward", "meta": "loss after an update"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("method", choices=list(METHODS))
    parser.add_argument("--model", required=True, metavar="MODEL", help="what translate takes, or a tuned folder")
    parser.add_argument(
        "--train", required=True, nargs="+", metavar="MEMORY", help="what --memory takes, or corpora as for prepare"
    )
    parser.add_argument(
        "--valid", metavar="MEMORY", help="what to measure on; sft of a translation model can hold out its own"
    )
    add_languages(parser)
    parser.add_argument("-o", "--dest", type=Path, required=True, metavar="DIR", help="the folder to make")
    add_glossary(parser)
    for name, kind, purpose in [
        ("minutes", float, "sft of a translation model: the time to take (default: until the dev loss stops falling)"),
        ("dropout", float, f"sft of a translation model, after the first pass (default: {MemoryTuning.dropout})"),
        ("steps", int, "optimiser steps"),
        ("batch-size", int, "sentences, samples or episodes in each"),
        ("context", int, "previous sentences in a chat model's prompt"),
        ("held-out", int, "examples to measure the objective on"),
        ("max-words", int, "leave out longer sentences"),
        ("generations", int, "grpo and dapo: samples for each sentence"),
        ("constraint-weight", float, "grpo and dapo: the reward for having all terms, beside quality from 0 to 1"),
        ("validate-every", int, "chat models and meta: measure the objective every N steps, and keep the best weights"),
        ("pass-size", int, "chat models: take a batch in passes of this size, to fit long contexts into memory"),
        ("seed", int, "seeds the order and the new weights"),
    ]:
        default = getattr(Tuning, name.replace("-", "_"), None)
        parser.add_argument(
            f"--{name}", type=kind, metavar="N", help=purpose if default is None else f"{purpose} (default: {default})"
        )
    parser.add_argument(
        "--lr", type=float, help="default: " + ", ".join(f"{rate} for {name}" for name, rate in METHODS.items())
    )
    parser.epilog = (
        f"sft of a translation model holds out {MemoryTuning.held_out} pairs, and chooses its own steps, batch size "
        f"and precision unless they are given. Its --lr is a share of each weight's size (default: {MemoryTuning.lr})."
    )
    parser.add_argument(
        "--first-order", action="store_true", default=None, help="meta: do not differentiate through the update"
    )
    parser.add_argument(
        "--reward", choices=["chrf", "comet"], help="grpo and dapo: the measure of quality (default: chrf)"
    )
    parser.add_argument("--comet-model", metavar="MODEL", help="default: that of dynfact score")
    parser.add_argument("--device", default="auto", metavar="D", help="default: a GPU if there is one")
    parser.add_argument("--precision", choices=["fp32", "fp16", "bf16"], help="default: fp32")
    add_user_dir(parser)
    add_flags(parser, TermLearning, only=[field.name for field in fields(Update)])


def run(args: Namespace) -> int:
    from dynfact.models.tuned import Tuned
    from dynfact.tuning.training import unfinished_file

    if args.method != "meta" and (given_flags(args, TermLearning) or args.first_order):
        raise DynfactError("--first-order and the --terms flags are for meta")
    tuning, of_memory = Tuning(**_given(args, Tuning)), MemoryTuning(**_given(args, MemoryTuning))
    check_new_folder(args.dest)
    import_user_dir(args.user_dir)
    saved = unfinished_file(args.dest)
    if args.method == "sft" and not Tuned.named(args.model).is_chat_model:
        _refuse(args, ["glossary", *(_given(args, Tuning).keys() - vars(of_memory) - {"method"})], "is not for")
        outcome = _learn_memory(args, of_memory, saved)
    else:
        _refuse(args, ["minutes", "dropout"], "is only for")
        outcome = _learn_examples(args, tuning, saved)
    saved.unlink(missing_ok=True)
    print_result(outcome)
    return 0


def _given(args: Namespace, settings: type[Tuning | MemoryTuning]) -> dict[str, Any]:
    return {it.name: value for it in fields(settings) if (value := getattr(args, it.name)) is not None}


def _refuse(args: Namespace, names: list[str], reason: str) -> None:
    for name in sorted(names):
        if getattr(args, name) is not None:
            raise DynfactError(f"--{name.replace('_', '-')} {reason} sft of a translation model")


def _read(args: Namespace, names: list[str]) -> list[tuple[list[str], list[str]]]:
    from dynfact.memory.corpora import read_documents

    return [document for name in names for document in read_documents(name, (args.source_lang, args.target_lang))]


def _learn_memory(args: Namespace, settings: MemoryTuning, saved: Path) -> str:
    from dynfact.memory.corpora import paths_of
    from dynfact.models.devices import keep_freed_memory
    from dynfact.tuning.translation_model import learn_memory

    pair = args.source_lang, args.target_lang
    train, valid = _read(args, args.train), _read(args, [args.valid]) if args.valid else None
    keep_freed_memory()
    with atomic_folder(args.dest, [*paths_of(args.train, pair), Path(args.model)]) as folder:
        model, outcome = learn_memory(args.model, pair, train, valid, settings, folder, saved)
        entry = {"method": "sft"} | asdict(settings) | asdict(outcome)
        replace(model, history=[*model.history, entry]).write(folder)
    return str(outcome)


def _learn_examples(args: Namespace, tuning: Tuning, saved: Path) -> str:
    from dynfact.memory.corpora import paths_of
    from dynfact.terms.extraction import mine_lexicon
    from dynfact.terms.glossary_files import read_glossary

    if not args.valid:
        raise DynfactError("give --valid: only sft of a translation model holds out its own documents")
    pair, update, precision = (
        (args.source_lang, args.target_lang),
        given_flags(args, TermLearning),
        args.precision or "fp32",
    )
    with atomic_folder(args.dest, paths_of(args.train, pair)) as folder:
        train, valid = _read(args, args.train), _read(args, [args.valid])
        sentences = [sentence for document in train for sentence in zip(*document, strict=True)]
        glossary = read_glossary(args.glossary, pair) if args.glossary else mine_lexicon(sentences, *pair)

        from dynfact import Model
        from dynfact.models.tuned import Tuned
        from dynfact.tuning.chat_training import align
        from dynfact.tuning.examples import make_examples
        from dynfact.tuning.initialisation import initialise

        model = Tuned.named(args.model)
        splits = make_examples(train, glossary, tuning), make_examples(valid, glossary, tuning)
        if args.method == "meta":
            learning = with_tuned_settings(TermLearning(**update), model.learning)
            loaded = Model(*pair, args.model, device=args.device, precision=precision)
            model, before, after = initialise(loaded, splits, glossary, tuning, learning, folder, saved)
        else:
            model, before, after = align(model, splits, glossary, tuning, args.device, precision, folder)
        result = {"objective": _OBJECTIVES[args.method], "before": before, "after": after}
        replace(model, history=[*model.history, asdict(tuning) | result]).write(folder)
    return f"held-out {result['objective']}: {before:.4f} -> {after:.4f}"
