"""Translate documents."""

import gzip
import hashlib
import logging
import sys
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dynfact.adaptation.flags import add_denoising_flags, given_denoising_flags
from dynfact.adaptation.settings import Denoising
from dynfact.cli.common import add_format, add_languages, add_model, check_format, import_user_dir
from dynfact.decoding.settings import SearchSettings
from dynfact.errors import DynfactError
from dynfact.storage import atomic_file, write_json

if TYPE_CHECKING:
    from dynfact.documents.document import ParsedFile

logger = logging.getLogger(__name__)

_TRANSLATOR_FLAGS = ["model", "context", "beam", "batch_size", "device", "precision", "split", "protect"]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help="files, folders, or - for standard input")
    add_languages(parser)
    parser.add_argument(
        "-o", "--output", type=Path, metavar="OUT", help="a file or a folder (default: standard output)"
    )
    add_format(parser)
    parser.add_argument("--field", metavar="NAME", help="the field of a JSON Lines record to translate")
    add_model(parser)
    parser.add_argument(
        "--adapt", choices=["off", "denoise"], default="off", help="adapt to each document (default: off)"
    )
    parser.add_argument("--beam", type=int, default=5, metavar="N", help="default: 5")
    parser.add_argument(
        "--batch-size",
        type=int,
        default=SearchSettings.batch_sentences,
        metavar="N",
        help="sentences searched at once (default: %(default)s)",
    )
    parser.add_argument("--no-split", dest="split", action="store_false", help="take each segment as one sentence")
    parser.add_argument(
        "--no-protect",
        dest="protect",
        action="store_false",
        help="let the model read placeholders, addresses and unknown characters",
    )
    parser.add_argument("--report", type=Path, metavar="FILE", help="write each segment's flags and repairs, as .json")
    parser.add_argument("--strict", action="store_true", help="exit with status 1 if any segment is flagged")
    parser.add_argument("--resume", action="store_true", help="go on where an interrupted run stopped")
    add_denoising_flags(parser)


def run(args: Namespace) -> int:
    from dynfact.cli.paths import check_destinations, plan_routes
    from dynfact.documents.document import Reading
    from dynfact.documents.reading import check_limits, read_file

    denoising = _check_flags(args)
    routes = plan_routes(args.inputs, args.output, args.source_lang)
    if args.resume and routes.journal is None:
        raise DynfactError("--resume needs an output file or folder: pass -o")
    if args.docids and len(routes.outputs) > 1:
        raise DynfactError("--docids goes with one input")
    reads = [*routes.outputs, *filter(None, [args.docids, args.model and Path(args.model)])]
    check_destinations(reads, list(filter(None, [*routes.outputs.values(), args.report, routes.journal])))
    pair = args.source_lang, args.target_lang
    files = [
        read_file(Reading(path, *pair, docids=args.docids, field=args.field), args.format) for path in routes.outputs
    ]
    for file in files:
        check_limits(file)

    from dynfact.models.loading import default_model
    from dynfact.translation.job import translate_files
    from dynfact.translation.journal import Journal
    from dynfact.translation.report import Report
    from dynfact.translation.translator import Translator

    import_user_dir(args.user_dir)
    options = {name: getattr(args, name) for name in _TRANSLATOR_FLAGS} | {"model": args.model or default_model(pair)}
    report = Report(
        {"source_lang": pair[0], "target_lang": pair[1], **options, "adapt": denoising and asdict(denoising)}
    )
    journal = routes.journal and Journal(routes.journal, _fingerprint(files, report.settings), args.resume)
    pipeline = Translator(*pair, adapt=denoising or "off", **options)._pipeline
    for file, text, records in translate_files(pipeline, files, journal, one_by_one=bool(denoising)):
        _write(routes.outputs[file.path], text)
        report.documents += ({"file": str(file.path), **record} for record in records)
    if args.report:
        with atomic_file(args.report) as path:
            write_json(path, report.to_dict())
    if journal:
        journal.remove()
    logger.info("%s", report.summary())
    return int(args.strict and report.counts()["flagged"] > 0)


def _check_flags(args: Namespace) -> Denoising | None:
    check_format(args)
    SearchSettings(beam=args.beam, context=args.context, batch_sentences=args.batch_size)
    if args.report and args.report.suffix.lower() != ".json":
        raise DynfactError(f"--report must name a .json file, not {args.report}")
    tuning = given_denoising_flags(args)
    if tuning and args.adapt == "off":
        raise DynfactError(f"--adapt-{next(iter(tuning))} needs --adapt denoise")
    return Denoising(**tuning) if args.adapt == "denoise" else None


def _fingerprint(files: list["ParsedFile"], settings: dict[str, Any]) -> str:
    """Changes with anything that could change a translation."""
    model = Path(settings["model"])
    weights = [(it.stat().st_size, it.stat().st_mtime_ns) for it in [model, *sorted(model.glob("*"))] if it.is_file()]
    digest = hashlib.sha256(repr((settings, weights)).encode())
    for file in files:
        digest.update(repr([len(document.slots) for document in file.documents]).encode())
        for chunk in file.chunks:
            digest.update(repr(chunk if isinstance(chunk, str) else chunk.parts).encode())
    return digest.hexdigest()


def _write(output: Path | None, text: str) -> None:
    if output is None:
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()
        return
    with atomic_file(output) as path:
        path.write_bytes(gzip.compress(text.encode(), mtime=0) if output.suffix.lower() == ".gz" else text.encode())
