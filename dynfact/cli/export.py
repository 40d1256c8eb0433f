"""Write a model, or the average of several, as a self-contained folder of safetensors and JSON."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from dynfact.cli.common import add_languages, add_user_dir, import_user_dir
from dynfact.errors import DynfactError
from dynfact.storage import check_new_folder


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a checkpoint, or anything else that translate's --model takes")
    parser.add_argument("more", nargs="*", metavar="[MODEL ...] DIR", help="any to average with it; the folder to make")
    parser.add_argument("-o", "--dest", type=Path, metavar="DIR", help="that folder, as a flag")
    add_languages(parser, required=False)
    add_user_dir(parser)


def run(args: Namespace) -> int:
    if bool(args.source_lang) != bool(args.target_lang):
        raise DynfactError("give both -s and -t, or neither")
    if not args.dest and not args.more:
        raise DynfactError("name the folder to make, after the model or with -o")
    names = [args.model, *args.more]
    folder = args.dest or Path(names.pop())
    check_new_folder(folder)
    from dynfact.models.loading import average_models
    from dynfact.models.stored import export_model

    import_user_dir(args.user_dir)
    pair = (args.source_lang, args.target_lang) if args.source_lang else None
    export_model(average_models(names, pair), folder, list(map(Path, names)))
    return 0
