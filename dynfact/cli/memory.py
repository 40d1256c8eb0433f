"""Keep a translation memory in a store: add files, export it, and find and remove entries."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from dynfact.cli.common import add_languages, add_overwrite, print_result
from dynfact.errors import DynfactError


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", dest="action", metavar="ACTION", required=True)

    def action(name: str, summary: str) -> ArgumentParser:
        command = actions.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        command.add_argument("store", type=Path, metavar="STORE", help="the store's file")
        return command

    add = action("add", "Add files to a store, which is made if there is none.")
    add.add_argument("files", nargs="+", type=Path, metavar="FILE", help="TMX, a table of two columns or parallel text")
    add_languages(add)
    export = action("export", "Write a store as TMX.")
    export.add_argument("output", type=Path, metavar="OUT.tmx", help="the file to write")
    add_overwrite(export)
    search = action("search", "Show the id, match, source and translation of entries that resemble or contain a text.")
    search.add_argument("text", metavar="TEXT", help="a source sentence, or some words in either language")
    search.add_argument("--top", type=int, default=10, metavar="N", help="how many entries (default: %(default)s)")
    remove = action("remove", "Remove entries from a store.")
    remove.add_argument("ids", nargs="+", type=int, metavar="ID", help="as search shows it")


def run(args: Namespace) -> int:
    from dynfact.memory import upkeep

    if args.action == "add":
        for added in upkeep.add_files(args.store, args.files, (args.source_lang, args.target_lang)):
            print_result(f"{added.path}: {added.new} added, {added.known} already there, {added.skipped} skipped")
    elif args.action == "export":
        print_result(f"{args.output}: {upkeep.export(args.store, args.output, args.overwrite)} exported")
    elif args.action == "remove":
        print_result(f"{args.store}: {upkeep.remove(args.store, args.ids)} removed")
    else:
        if not 1 <= args.top <= 10_000 or not args.text.strip():
            raise DynfactError("search needs a text, and --top must be from 1 to 10000")
        for found in upkeep.search(args.store, args.text, args.top):
            match = "-" if found.percent is None else f"{found.percent}%"
            print_result(f"{found.id}\t{match}\t{found.source}\t{found.target}")
    return 0
