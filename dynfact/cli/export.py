"""Write a model, or the average of several, as a self-contained folder of safetensors and JSON."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from dynfact.cli.common import add_bpe_codes, add_languages, add_user_dir, import_user_dir
from dynfact.errors import DynfactError
from dynfact.storage import check_new_folder


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "models", nargs="+", metavar="MODEL", help="a checkpoint, or anything else that translate's --model takes"
    )
    parser.add_argument("folder", type=Path, metavar="DIR", help="the folder to make")
    add_languages(parser, required=False)
    add_bpe_codes(parser)
    add_user_dir(parser)


def run(args: Namespace) -> int:
    if bool(args.source_lang) != bool(args.target_lang):
        raise DynfactError("give both -s and -t, or neither")
    check_new_folder(args.folder)
    from dynfact.models.importers.stock_vocabulary import for_raw_text
    from dynfact.models.loading import average_models
    from dynfact.models.stored import export_model

    import_user_dir(args.user_dir)
    pair = (args.source_lang, args.target_lang) if args.source_lang else None
    model = average_models(args.models, pair)
    if args.bpe_codes:
        model.vocabulary = for_raw_text(model.vocabulary, args.bpe_codes, args.models[0])
    export_model(model, args.folder, list(map(Path, args.models)))
    return 0
