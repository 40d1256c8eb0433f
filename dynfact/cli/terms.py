"""Find a text's terms and propose translations, as a glossary to edit and pass back."""

import csv
import io
from argparse import ArgumentParser, Namespace
from pathlib import Path

from dynfact.cli.common import add_format, add_languages, add_model, add_overwrite, import_user_dir, print_result
from dynfact.errors import DynfactError
from dynfact.outputs import check_replaceable, output_file


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help="files, or - for standard input")
    add_languages(parser)
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help=".tsv, .csv or .xlsx (default: standard output)"
    )
    add_overwrite(parser)
    add_format(parser)
    add_model(parser)
    parser.add_argument("--top", type=int, default=100, metavar="N", help="how many terms (default: %(default)s)")
    parser.add_argument(
        "--min-count", type=int, default=2, metavar="N", help="fewest occurrences (default: %(default)s)"
    )
    parser.add_argument("--no-proposals", dest="propose", action="store_false", help="load no model")


def run(args: Namespace) -> int:
    from dynfact.formats.document import ReadOptions
    from dynfact.formats.reading import check_format, check_limits, read_file
    from dynfact.jobs.routes import check_destinations
    from dynfact.terms.extraction import extract_terms
    from dynfact.text.spans import wording_of

    check_format(args.format)
    if min(args.top, args.min_count) < 1:
        raise DynfactError("--top and --min-count must be at least 1")
    if args.output:
        check_destinations([*args.inputs, *filter(None, [args.docids])], [args.output])
        check_replaceable([args.output], args.overwrite)
    pair, documents = (args.source_lang, args.target_lang), []
    for path in args.inputs:
        check_limits(file := read_file(ReadOptions(path, *pair, docids=args.docids), args.format))
        documents += [[wording_of(slot.parts) for slot in document.slots] for document in file.documents]
    candidates = extract_terms(documents, args.source_lang, args.min_count)[: args.top]
    proposals = [""] * len(candidates)
    if args.propose and candidates:
        from dynfact import Model, Search
        from dynfact.translation.term_learner import propose

        import_user_dir(args.user_dir)
        search = Search(context=args.context)
        model = Model(*pair, args.model, device=args.device, precision=args.precision)
        proposals = propose(candidates, model.backend(search).for_document(), pair)
    rows = [
        [term.text, proposal, term.forms.total(), round(term.score, 1), term.examples[0][0].replace("\ufffc", "")]
        for term, proposal in zip(candidates, proposals, strict=True)
    ]
    _write([[*pair, "count", "score", "example"], *rows], args)
    return 0


def _write(rows: list[list], args: Namespace) -> None:
    from dynfact.formats.tables import as_cell

    rows = [[as_cell(" ".join(cell.split())) if isinstance(cell, str) else cell for cell in row] for row in rows]
    output = args.output
    suffix, text = output.suffix.lower() if output else "", io.StringIO()
    csv.writer(text, delimiter="," if suffix == ".csv" else "\t", lineterminator="\n").writerows(rows)
    if output is None:
        print_result(text.getvalue().removesuffix("\n"))
        return
    with output_file(output, args.inputs, args.overwrite) as path:
        if suffix == ".xlsx":
            import openpyxl
            from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

            book = openpyxl.Workbook(write_only=True)
            sheet = book.create_sheet("terms")
            for row in rows:
                sheet.append([ILLEGAL_CHARACTERS_RE.sub("", cell) if isinstance(cell, str) else cell for cell in row])
            book.save(path)
        else:  # Excel reads a .csv as UTF-8 only if it has the mark
            path.write_text(text.getvalue(), encoding="utf-8-sig" if suffix == ".csv" else "utf-8")
