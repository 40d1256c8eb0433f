"""Train a chat model to translate, or any model to learn terms quickly."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict, fields, replace
from pathlib import Path

from dynfact.adaptation.adadpi.settings import TermLearning, Update, with_tuned_settings
from dynfact.adaptation.flags import add_flags, given_flags
from dynfact.cli.common import add_glossary, add_languages, add_user_dir, import_user_dir, print_result
from dynfact.errors import DynfactError
from dynfact.storage import atomic_folder
from dynfact.tuning.settings import METHODS, Tuning

_OBJECTIVES = {"sft": "loss", "dpo": "DPO loss", "grpo": "reward", "dapo": "reward", "meta": "loss after an update"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("method", choices=list(METHODS))
    parser.add_argument("--model", required=True, metavar="MODEL", help="what translate takes, or a tuned folder")
    parser.add_argument("--train", required=True, nargs="+", metavar="PREFIX", help="corpora, as prepare takes them")
    parser.add_argument("--valid", required=True, metavar="PREFIX", help="a corpus to measure the objective on")
    add_languages(parser)
    parser.add_argument("-o", "--dest", type=Path, required=True, metavar="DIR", help="the folder to make")
    add_glossary(parser)
    for name, kind, purpose in [
        ("steps", int, "optimiser steps"),
        ("batch-size", int, "sentences, samples or episodes in each"),
        ("context", int, "previous sentences in a chat model's prompt"),
        ("held-out", int, "examples to measure the objective on"),
        ("max-words", int, "leave out longer sentences"),
        ("generations", int, "grpo and dapo: samples for each sentence"),
        ("constraint-weight", float, "grpo and dapo: the reward for having all terms, beside chrF from 0 to 1"),
        ("seed", int, "seeds the order and the new weights"),
    ]:
        default = getattr(Tuning, name.replace("-", "_"))
        parser.add_argument(
            f"--{name}", type=kind, default=default, metavar="N", help=f"{purpose} (default: {default})"
        )
    parser.add_argument(
        "--lr", type=float, help="default: " + ", ".join(f"{rate} for {name}" for name, rate in METHODS.items())
    )
    parser.add_argument("--first-order", action="store_true", help="meta: do not differentiate through the update")
    parser.add_argument("--device", default="auto", metavar="D", help="default: a GPU if there is one")
    parser.add_argument("--precision", choices=["fp32", "fp16", "bf16"], default="fp32", help="default: fp32")
    add_user_dir(parser)
    add_flags(parser, TermLearning, only=[field.name for field in fields(Update)])


def run(args: Namespace) -> int:
    from dynfact.formats.parallel import files_of, read_parallel
    from dynfact.terms.extraction import mine_lexicon
    from dynfact.terms.glossary_files import read_glossary

    tuning, update = (
        Tuning(**{field.name: getattr(args, field.name) for field in fields(Tuning)}),
        given_flags(args, TermLearning),
    )
    if args.method != "meta" and (update or args.first_order):
        raise DynfactError("--first-order and the --terms flags are for meta")
    pair = args.source_lang, args.target_lang
    with atomic_folder(args.dest, files_of(args.train, *pair)) as folder:
        train, valid = (
            [document for prefix in own for document in read_parallel(prefix, *pair)]
            for own in (args.train, [args.valid])
        )
        sentences = [sentence for document in train for sentence in zip(*document, strict=True)]
        glossary = read_glossary(args.glossary, pair) if args.glossary else mine_lexicon(sentences, *pair)

        from dynfact import Model
        from dynfact.models.tuned import Tuned
        from dynfact.tuning.chat_training import align
        from dynfact.tuning.examples import make_examples
        from dynfact.tuning.initialisation import initialise

        import_user_dir(args.user_dir)
        model = Tuned.named(args.model)
        splits = make_examples(train, glossary, tuning), make_examples(valid, glossary, tuning)
        if args.method == "meta":
            learning = with_tuned_settings(TermLearning(**update), model.learning)
            loaded = Model(*pair, args.model, device=args.device, precision=args.precision)
            model, before, after = initialise(loaded, splits, glossary, tuning, learning, folder)
        else:
            model, before, after = align(model, splits, glossary, tuning, args.device, args.precision, folder)
        result = {"objective": _OBJECTIVES[args.method], "before": before, "after": after}
        replace(model, history=[*model.history, asdict(tuning) | result]).write(folder)
    print_result(f"held-out {result['objective']}: {before:.4f} -> {after:.4f}")
    return 0
