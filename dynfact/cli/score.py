"""Score translations of documents, and compare systems."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from dynfact.cli.common import add_format, add_glossary, add_languages, check_format, print_result
from dynfact.errors import DynfactError
from dynfact.metrics.choices import ALIGNED, METRICS, USUAL, Scoring
from dynfact.storage import atomic_file


def add_arguments(parser: ArgumentParser) -> None:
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
        metavar="NAME",
        help=f"any of {' '.join(METRICS)}, or all for all but comet (default: {' '.join(USUAL)}, "
        "and what --glossary and --alignments allow)",
    )
    parser.add_argument("--lowercase", action="store_true", help="BLEU and chrF without regard to case")
    tokenizers = ["13a", "intl", "char", "none", "zh", "ja-mecab", "ko-mecab"]
    parser.add_argument("--tokenize", choices=tokenizers, help="for BLEU (default: by the target language)")
    parser.add_argument("--samples", type=int, default=Scoring.samples, metavar="N", help="default: %(default)s")
    parser.add_argument("--aligner", default=Scoring.aligner, metavar="MODEL", help="default: %(default)s")
    parser.add_argument("--comet-model", default=Scoring.comet_model, metavar="MODEL", help="default: %(default)s")
    styles = parser.add_mutually_exclusive_group()
    for style in ("json", "markdown", "latex"):
        styles.add_argument(f"--{style}", dest="style", action="store_const", const=style, help=f"print {style}")
    parser.add_argument("--report", type=Path, metavar="FILE", help="also write a page with the texts, as .html")


def run(args: Namespace) -> int:
    from dynfact.cli.paths import check_destinations
    from dynfact.metrics.evaluation import System, evaluate
    from dynfact.metrics.inputs import read_systems
    from dynfact.metrics.tables import format_table
    from dynfact.terms.reading import read_glossary

    scoring, pair = _scoring(args), (args.source_lang, args.target_lang)
    reads = [args.source, *args.reference, *args.hypothesis, args.docids, args.glossary]
    check_destinations(list(filter(None, reads)), [args.report] if args.report else [])
    glossary = args.glossary and read_glossary(args.glossary, pair)
    corpus, outputs = read_systems(args.source, args.reference, args.hypothesis, pair, args.docids, args.format)
    is_distinct = len({path.name for path in args.hypothesis}) == len(args.hypothesis)
    names = [path.name if is_distinct else str(path) for path in args.hypothesis]
    evaluation = evaluate(corpus, list(map(System, names, outputs)), scoring, glossary)
    if args.report:
        from dynfact.pages.scores import score_page

        with atomic_file(args.report) as path:
            path.write_text(score_page(evaluation), encoding="utf-8")
    if args.style == "json":
        print_result(json.dumps(evaluation.to_json(), ensure_ascii=False, indent=1))
    else:
        print_result(format_table(evaluation, args.style or "text"))
    return 0


def _scoring(args: Namespace) -> Scoring:
    check_format(args)
    if args.report and args.report.suffix.lower() not in (".html", ".htm"):
        raise DynfactError(f"--report must name an .html file, not {args.report}")
    if args.alignments and len(args.alignments) != len(args.hypothesis):
        raise DynfactError(f"there are {len(args.hypothesis)} systems but {len(args.alignments)} alignment files")
    aligned = [it for it in ALIGNED if it != "apt" or args.reference_alignments or not args.alignments]
    usual = [*USUAL, *["term_recall"] * bool(args.glossary)]
    spellings = {"all": usual + aligned, "bleu": ["s_bleu", "d_bleu"], **{name: [name] for name in METRICS}}
    given = [name for it in args.metrics or [] for name in it.lower().replace("-", "_").split(",") if name]
    if unknown := [name for name in given if name not in spellings]:
        raise DynfactError(f"--metrics takes all, {', '.join(METRICS)}, not {unknown[0]}")
    chosen = [it for name in given for it in spellings[name]] or usual + aligned * bool(args.alignments)
    options = ["lowercase", "tokenize", "samples", "aligner", "alignments", "reference_alignments", "comet_model"]
    return Scoring([it for it in METRICS if it in chosen], **{name: getattr(args, name) for name in options})
