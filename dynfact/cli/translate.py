"""Translate documents."""

import gzip
import hashlib
import logging
import math
import sys
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dynfact.adaptation.adadpi.settings import TermLearning
from dynfact.adaptation.choice import KINDS
from dynfact.adaptation.flags import add_flags, given_flags
from dynfact.adaptation.settings import Denoising
from dynfact.cli.common import add_format, add_glossary, add_languages, add_model, check_format, import_user_dir
from dynfact.decoding.settings import SearchSettings
from dynfact.errors import DynfactError
from dynfact.storage import atomic_file, write_json

if TYPE_CHECKING:
    from dynfact.documents.document import ParsedFile
    from dynfact.terms.glossary import Glossary
    from dynfact.translation.report import Report

logger = logging.getLogger(__name__)

_TRANSLATOR_FLAGS = [
    *("model", "context", "glossary", "memory", "cache", "term_repairs"),
    *("beam", "beam_margin", "batch_size", "device", "precision", "split", "protect"),
]
_LISTED_MISSES = 20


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
        "--adapt",
        choices=list(KINDS),
        help="adapt to each document (default: terms with --memory, --cache or a meta-initialised model, else off)",
    )
    add_glossary(parser)
    parser.add_argument("--memory", type=Path, metavar="FILE", help="earlier translations: TMX or parallel text")
    parser.add_argument("--cache", type=Path, metavar="FILE", help="carry names and terms from chapter to chapter")
    parser.add_argument(
        "--no-term-repairs", dest="term_repairs", action="store_false", help="report missed terms, but leave them"
    )
    parser.add_argument("--beam", type=int, metavar="N", help=f"default: {SearchSettings.beam}; 1 for a chat model")
    parser.add_argument(
        "--beam-margin",
        type=float,
        metavar="NATS",
        help=f"drop hypotheses this far behind; inf keeps them all (default: {SearchSettings.margin})",
    )
    parser.add_argument(
        "--batch-size",
        type=int,
        metavar="N",
        help=f"sentences searched at once (default: {SearchSettings.batch_sentences}; more on a large GPU)",
    )
    parser.add_argument("--no-split", dest="split", action="store_false", help="take each segment as one sentence")
    parser.add_argument(
        "--no-protect",
        dest="protect",
        action="store_false",
        help="let the model read placeholders, addresses and unknown characters",
    )
    parser.add_argument(
        "--report", type=Path, metavar="FILE", help="write each segment's flags and repairs, as .json or .html"
    )
    parser.add_argument("--strict", action="store_true", help="exit with status 1 if any segment is flagged")
    parser.add_argument("--resume", action="store_true", help="go on where an interrupted run stopped")
    add_flags(parser, Denoising)
    add_flags(parser, TermLearning)


def run(args: Namespace) -> int:
    from dynfact.cli.paths import check_destinations, plan_routes
    from dynfact.documents.document import Reading
    from dynfact.documents.reading import check_limits, read_file

    adapt = _check_flags(args)
    routes = plan_routes(args.inputs, args.output, args.source_lang)
    if args.resume and routes.journal is None:
        raise DynfactError("--resume needs an output file or folder: pass -o")
    if args.docids and len(routes.outputs) > 1:
        raise DynfactError("--docids goes with one input")
    reads = [*routes.outputs, *filter(None, [args.docids, args.glossary, args.memory, args.model and Path(args.model)])]
    check_destinations(reads, list(filter(None, [*routes.outputs.values(), args.report, args.cache, routes.journal])))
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
    options = {name: getattr(args, name) for name in _TRANSLATOR_FLAGS}
    options["model"] = args.model or default_model(pair)
    settings = {name: str(it) if isinstance(it, Path) or it == math.inf else it for name, it in options.items()}
    adaptations = {type(it).__name__: asdict(it) for it in adapt or ()}
    report = Report({"source_lang": pair[0], "target_lang": pair[1], **settings, "adapt": adaptations})
    journal = Journal(routes.journal, _fingerprint(files, report.settings), args.resume) if routes.journal else None
    translator = Translator(*pair, adapt=adapt, **options)
    terms = translator._pipeline.terms
    texts = (slot.text for file in files for document in file.documents for slot in document.slots)
    if terms and terms.glossary.terms and not any(map(terms.glossary.find, texts)):
        logger.warning("no term of %s occurs in the input: is %s its source column?", args.glossary, pair[0])
    one_by_one = bool(terms and (adapt or terms.integrator))
    for file, text, records in translate_files(translator._pipeline, files, journal, one_by_one):
        _write(routes.outputs[file.path], text)
        report.documents += ({"file": str(file.path), **record} for record in records)
    if args.report:
        _write_report(report, args.report, terms.glossary if terms else None)
    translator._save_cache()
    for miss in report.misses()[:_LISTED_MISSES]:
        logger.warning("%s", miss)
    if journal:
        journal.remove()
    logger.info("%s", report.summary())
    return int(args.strict and report.counts()["flagged"] > 0)


def _check_flags(args: Namespace) -> tuple[Denoising | TermLearning, ...] | None:
    """Returns the adaptations that were asked for, or None if that is left to the model."""
    check_format(args)
    given = {"beam": args.beam, "margin": args.beam_margin, "batch_sentences": args.batch_size}
    SearchSettings(context=args.context, **{name: value for name, value in given.items() if value is not None})
    if args.report and args.report.suffix.lower() not in (".json", ".html", ".htm"):
        raise DynfactError(f"--report must name a .json or .html file, not {args.report}")
    adapt = args.adapt or ("terms" if args.memory or args.cache else None)
    for kind, prefix, name in [(Denoising, "adapt", "denoise"), (TermLearning, "terms", "terms")]:
        if (tuning := given_flags(args, kind)) and kind not in KINDS[adapt or "off"]:
            raise DynfactError(f"--{prefix}-{next(iter(tuning)).replace('_', '-')} needs --adapt {name}")
    return None if adapt is None else tuple(kind(**given_flags(args, kind)) for kind in KINDS[adapt])


def _write_report(report: "Report", path: Path, glossary: "Glossary | None") -> None:
    with atomic_file(path) as staging:
        if path.suffix.lower() == ".json":
            write_json(staging, report.to_dict())
        else:
            from dynfact.pages.translation import translation_page

            staging.write_text(translation_page(report.to_dict(), glossary), encoding="utf-8")


def _fingerprint(files: list["ParsedFile"], settings: dict[str, Any]) -> str:
    """Changes with anything that could change a translation."""
    named = [Path(settings[name]) for name in ("model", "glossary", "memory", "cache") if settings[name]]
    read = [it for path in named for it in [path, *sorted(path.glob("*"))] if it.is_file()]
    digest = hashlib.sha256(repr((settings, [(it.stat().st_size, it.stat().st_mtime_ns) for it in read])).encode())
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
