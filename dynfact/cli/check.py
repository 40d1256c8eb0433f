"""Check anybody's translation, without a model."""

import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path

from dynfact.cli.common import add_format, add_glossary, add_languages, add_overwrite, print_result

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", type=Path, metavar="SOURCE", help="the source, or a file with both languages")
    parser.add_argument("translation", nargs="?", type=Path, metavar="TRANSLATION", help="its translation")
    add_languages(parser)
    add_format(parser, has_documents=False)
    add_glossary(parser)
    parser.add_argument("--report", type=Path, metavar="FILE", help="write each segment's findings, as .json or .html")
    add_overwrite(parser)


def run(args: Namespace) -> int:
    from dynfact.formats.reading import check_format
    from dynfact.jobs.checking import check_delivery
    from dynfact.jobs.report import check_report_name, counted
    from dynfact.jobs.routes import check_destinations
    from dynfact.outputs import output_file
    from dynfact.terms.glossary_files import open_glossary

    pair, inputs = (args.source_lang, args.target_lang), [*filter(None, [args.source, args.translation, args.glossary])]
    check_format(args.format)
    check_report_name(args.report)
    check_destinations(inputs, [args.report] if args.report else [])
    glossary = open_glossary(args.glossary, pair)
    report = check_delivery(args.source, args.translation, pair, glossary, args.format)
    lines = [
        f"{document['file']}:{segment['line']}: {flag}: {' '.join(cause.split())}"
        for document in report.documents
        for segment in document["segments"]
        for flag, cause in zip(segment["flags"], segment["findings"], strict=True)
    ]
    if lines:
        print_result("\n".join(lines))
    if args.report:
        with output_file(args.report, inputs, args.overwrite) as path:
            report.write(path, args.report.suffix, glossary)
    counts = report.counts()
    logger.info("%s: %d flagged", counted(counts["segments"], "segment"), counts["flagged"])
    return 1 if lines else 0
