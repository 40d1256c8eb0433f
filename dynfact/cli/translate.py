"""Translate documents."""

import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path

import dynfact
from dynfact import Checks, Denoising, DynfactError, Retrieval, Search, TermLearning
from dynfact.adaptation.flags import adapt_from_flags, add_flags
from dynfact.adaptation.methods import KINDS, default_kinds
from dynfact.cli.common import (
    add_bpe_codes,
    add_formality,
    add_format,
    add_glossary,
    add_languages,
    add_memory,
    add_model,
    add_overwrite,
    add_selection,
    import_user_dir,
    print_result,
)
from dynfact.decoding.settings import SearchSettings
from dynfact.jobs.workers import Team, joined_team
from dynfact.models.tuned import Tuned

logger = logging.getLogger(__name__)

_LISTED_MISSES = 20


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help="files, folders, or - for standard input")
    add_languages(parser)
    parser.add_argument(
        "-o", "--output", type=Path, metavar="OUT", help="a file or a folder (default: standard output)"
    )
    add_overwrite(parser)
    add_format(parser)
    parser.add_argument("--field", metavar="NAME", help="the field of a JSON Lines record to translate")
    parser.add_argument("--redo-fuzzy", action="store_true", help="translate a catalogue's fuzzy entries anew")
    add_selection(parser, "the rest are copied")
    add_model(parser)
    add_bpe_codes(parser)
    parser.add_argument(
        "--adapt",
        choices=list(KINDS),
        help="adapt to each document (default: to the memory, and terms with --cache or a meta-initialised model)",
    )
    add_glossary(parser)
    add_memory(parser)
    parser.add_argument(
        "--previous",
        type=Path,
        nargs=2,
        metavar=("OLD_SOURCE", "OLD_TRANSLATION"),
        help="keep the approved translation of what has not changed, and adapt to it",
    )
    add_formality(parser)
    parser.add_argument("--cache", type=Path, metavar="FILE", help="carry names and terms from chapter to chapter")
    parser.add_argument(
        "--no-term-repairs", dest="term_repairs", action="store_false", help="report missed terms, but leave them"
    )
    parser.add_argument("--beam", type=int, metavar="N", help=f"default: {SearchSettings.beam}; 1 for a chat model")
    parser.add_argument(
        "--beam-margin",
        type=float,
        metavar="NATS",
        help=f"drop hypotheses this far behind; inf keeps them all (default: {SearchSettings.beam_margin})",
    )
    parser.add_argument(
        "--batch-size",
        type=int,
        metavar="N",
        help=f"sentences searched at once (default: {SearchSettings.batch_size}; more on a GPU, fewer for chat)",
    )
    parser.add_argument("--no-split", dest="split", action="store_false", help="take each segment as one sentence")
    parser.add_argument(
        "--no-protect",
        dest="protect",
        action="store_false",
        help="give the model the text as it is, and leave values and wording unchecked",
    )
    parser.add_argument(
        "--report", type=Path, metavar="FILE", help="write each segment's flags and repairs, as .json or .html"
    )
    parser.add_argument("--strict", action="store_true", help="exit with status 1 if any segment is flagged")
    parser.add_argument("--resume", action="store_true", help="go on where an interrupted run stopped")
    add_flags(parser, Retrieval)
    add_flags(parser, Denoising)
    add_flags(parser, TermLearning)


def run(args: Namespace) -> int:
    with joined_team() as team:
        if team and args.cache:
            raise DynfactError("--cache makes each document wait for the one before it: run it with one worker")
        if team:
            team.take_gpu(args.device)
        return _translate(args, team)
    return 0  # the job has failed, and another worker on this node says so


def _translate(args: Namespace, team: Team | None) -> int:
    pair = args.source_lang, args.target_lang
    search = Search(context=args.context, beam=args.beam, beam_margin=args.beam_margin, batch_size=args.batch_size)
    job = dynfact.Job(
        args.inputs,
        *pair,
        output=args.output,
        format=args.format,
        docids=args.docids,
        field=args.field,
        redo_fuzzy=args.redo_fuzzy,
        report=args.report,
        resume=args.resume,
        overwrite=args.overwrite,
        include=args.include,
        exclude=args.exclude,
        team=team,
    )
    job.check_destinations([args.model, args.glossary, *(args.memory or ()), *(args.previous or ())], [args.cache])
    has_memory = bool(args.memory or args.previous) or any(file.translated for file in job.files)
    default = default_kinds(bool(args.cache), bool(args.model and Tuned.named(args.model).start))
    adapt = adapt_from_flags(args, default, has_memory)
    with job.claim():
        import_user_dir(args.user_dir)
        model = args.model
        if args.bpe_codes:
            model = dynfact.Model(*pair, model, device=args.device, precision=args.precision, bpe_codes=args.bpe_codes)
        translator = dynfact.Translator(
            *pair,
            model=model,
            adapt=adapt,
            glossary=args.glossary,
            memory=args.memory,
            previous=[*args.previous, args.format] if args.previous and args.format else args.previous,
            cache=args.cache,
            formality=args.formality,
            search=search,
            checks=Checks(split=args.split, protect=args.protect, term_repairs=args.term_repairs),
            device=args.device,
            precision=args.precision,
        )
        report = translator.run(job)
    if report.text is not None:
        print_result(report.text, end="")
    for miss in report.misses()[:_LISTED_MISSES]:
        logger.warning("%s", miss)
    logger.info("%s", report.summary())
    return 1 if args.strict and report.counts()["flagged"] else 0
