"""Score translations of documents, and compare systems."""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import fields
from pathlib import Path

import dynfact
from dynfact.cli.common import add_format, add_glossary, add_languages, add_overwrite, print_result
from dynfact.errors import DynfactError
from dynfact.outputs import check_replaceable, output_file


def add_arguments(parser: ArgumentParser) -> None:
    from dynfact import Scoring
    from dynfact.metrics.registry import all_metrics

    names = " ".join(metric.name for metric in all_metrics())
    files = {"type": Path, "nargs": "+", "action": "extend", "metavar": "FILE"}
    parser.add_argument("--source", type=Path, metavar="FILE")
    for name, is_required, purpose in [
        ("reference", True, "one or more references"),
        ("hypothesis", True, "each system's output or fairseq-generate log; the first is the baseline"),
        ("alignments", False, "a Pharaoh file for each system, in the place of the aligner"),
    ]:
        parser.add_argument(f"--{name}", required=is_required, default=[], help=purpose, **files)  # type: ignore[arg-type]
    parser.add_argument("--reference-alignments", type=Path, metavar="FILE", help="the same for the first reference")
    add_languages(parser)
    add_format(parser)
    add_glossary(parser)
    parser.add_argument(
        "--metrics",
        nargs="+",
        default=(),
        metavar="NAME",
        help=f"any of {names}, or all for all but comet (default: those that need no model)",
    )
    parser.add_argument("--lowercase", action="store_true", help="BLEU and chrF without regard to case")
    tokenizers = ["13a", "intl", "char", "none", "zh", "ja-mecab", "ko-mecab"]
    parser.add_argument("--tokenize", choices=tokenizers, help="for BLEU (default: by the target language)")
    parser.add_argument("--samples", type=int, default=Scoring.samples, metavar="N", help="default: %(default)s")
    parser.add_argument("--aligner", default=Scoring.aligner, metavar="MODEL", help="default: %(default)s")
    parser.add_argument("--comet-model", default=Scoring.comet_model, metavar="MODEL", help="default: %(default)s")
    parser.add_argument(
        "--device", default="auto", metavar="D", help="for the aligner and COMET (default: a GPU if there is one)"
    )
    styles = parser.add_mutually_exclusive_group()
    for style in ("json", "markdown", "latex"):
        styles.add_argument(f"--{style}", dest="style", action="store_const", const=style, help=f"print {style}")
    parser.add_argument("--report", type=Path, metavar="FILE", help="also write a page with the texts, as .html")
    add_overwrite(parser)


def run(args: Namespace) -> int:
    from dynfact.jobs.routes import check_destinations
    from dynfact.metrics.evaluation import format_table

    if args.report and args.report.suffix.lower() not in (".html", ".htm"):
        raise DynfactError(f"--report must name an .html file, not {args.report}")
    reads = list(filter(None, [args.source, *args.reference, *args.hypothesis, args.docids, args.glossary]))
    if args.report:
        check_destinations(reads, [args.report])
        check_replaceable([args.report], args.overwrite)
    evaluation = dynfact.score(
        args.source_lang,
        args.target_lang,
        hypotheses=args.hypothesis,
        references=args.reference,
        source=args.source,
        glossary=args.glossary,
        scoring=dynfact.Scoring(**{field.name: getattr(args, field.name) for field in fields(dynfact.Scoring)}),
        docids=args.docids,
        format=args.format,
    )
    if args.report:
        from dynfact.reports.scores import score_page

        with output_file(args.report, reads, args.overwrite) as path:
            path.write_text(score_page(evaluation), encoding="utf-8")
    if args.style == "json":
        print_result(json.dumps(evaluation.to_json(), ensure_ascii=False, indent=1))
    else:
        print_result(format_table(evaluation, args.style or "text"))
    return 0
