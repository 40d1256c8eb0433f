"""Score a model on a contrastive set, such as ContraPro."""

import json
import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path

from dynfact.cli.common import add_languages, add_model, import_user_dir, print_result
from dynfact.decoding.settings import SearchSettings
from dynfact.errors import DynfactError

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("items", type=Path, metavar="ITEMS", help="ContraPro's JSON, or JSON Lines")
    add_languages(parser)
    add_model(parser, precision="fp32")  # its scores often differ by less than bf16 can tell
    for side in ("source", "target"):
        parser.add_argument(f"--{side}-context", type=Path, metavar="FILE", help="as ContraPro's script writes it")
    parser.add_argument("--json", action="store_true", help="print json")


def run(args: Namespace) -> int:
    from dynfact.metrics.contrastive import accuracy, read_items, with_context_files

    SearchSettings(context=args.context)
    if bool(args.source_context) != bool(args.target_context):
        raise DynfactError("give both --source-context and --target-context, or neither")
    items = read_items(args.items, args.target_lang)
    if args.source_context:
        items = with_context_files(items, [args.source_context, args.target_context])

    from tabulate import tabulate

    from dynfact.backends.model import load_on_device
    from dynfact.backends.transformer import score_translations
    from dynfact.decoding.sources import with_context

    import_user_dir(args.user_dir)
    model = load_on_device(args.model, (args.source_lang, args.target_lang), args.device, args.precision)
    if args.context != 0 and with_context(model, args.context).window != 0 and not any(item.context for item in items):
        logger.warning("%s holds no context, so none is read: pass --source-context and --target-context", args.items)
    scores = score_translations(model, [(item.context, item.source, item.candidates) for item in items], args.context)
    result = accuracy(items, scores)
    rows = [("all", result), *result["by_pronoun"].items()]
    rows += [(f"distance {distance}", row) for distance, row in result["by_distance"].items()]
    table = tabulate(
        [(name, row["accuracy"], row["items"]) for name, row in rows], ["", "accuracy", "items"], floatfmt=".2f"
    )
    print_result(json.dumps(result, ensure_ascii=False, indent=1) if args.json else table)
    return 0
