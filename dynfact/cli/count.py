"""Count a job's segments and words by how well a memory matches them."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from dynfact.cli.common import add_format, add_languages, add_memory, add_selection, print_result


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help="files, folders, or - for standard input")
    add_languages(parser)
    add_memory(parser)
    add_format(parser, has_documents=False)
    add_selection(parser)


def run(args: Namespace) -> int:
    from dynfact.formats.reading import check_format
    from dynfact.jobs.counting import Size, count, files_in
    from dynfact.jobs.selection import Selection

    check_format(args.format)
    paths = files_in(args.inputs, Selection(args.source_lang, args.format, args.include, args.exclude))
    sizes = count(paths, (args.source_lang, args.target_lang), args.memory or [], args.format)
    sizes["total"] = Size(sum(it.segments for it in sizes.values()), sum(it.words for it in sizes.values()))
    rows = [("match", "segments", "words"), *((name, it.segments, it.words) for name, it in sizes.items())]
    width = max(map(len, sizes))
    print_result("\n".join(f"{name:<{width}}{segments:>10}{words:>10}" for name, segments, words in rows))
    return 0
