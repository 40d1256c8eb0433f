"""Write a model as a self-contained folder of safetensors and JSON."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from dynfact.cli.common import add_languages, add_user_dir, import_user_dir
from dynfact.errors import DynfactError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a checkpoint, or anything else that translate's --model takes")
    destination = parser.add_mutually_exclusive_group(required=True)
    destination.add_argument("folder", nargs="?", type=Path, metavar="DIR", help="the folder to make")
    destination.add_argument("-o", "--dest", type=Path, metavar="DIR", help="the same, as a flag")
    add_languages(parser, required=False)
    add_user_dir(parser)


def run(args: Namespace) -> int:
    if bool(args.source_lang) != bool(args.target_lang):
        raise DynfactError("give both -s and -t, or neither")
    from dynfact.models.loading import load_model
    from dynfact.models.stored import export_model

    import_user_dir(args.user_dir)
    pair = (args.source_lang, args.target_lang) if args.source_lang else None
    export_model(load_model(args.model, pair), args.folder or args.dest)
    return 0
