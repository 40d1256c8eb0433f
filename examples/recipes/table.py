"""Print the tables of one or more recipes' work folders, and keep them as Markdown and LaTeX. See docs/recipes.md."""

import statistics
import sys
from argparse import ArgumentParser, Namespace
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from tabulate import tabulate

import dynfact
from dynfact.metrics.registry import label_of

_LEVEL = 0.05


class Row(NamedTuple):
    label: str
    system: str
    baseline: str
    """The system that its significance is tested against, or `-`."""


class Result(NamedTuple):
    score: float | None
    is_significant: bool


def _lines(path: Path) -> list[list[str]]:
    return [line.split("\t") for line in path.read_text(encoding="utf-8").splitlines()]


def measure(work: Path, index: int, row: Row, seed: str, args: Namespace) -> dict[str, Result]:
    suffix, (source, target) = "" if seed == "1" else f"-seed{seed}", args.languages
    evaluation = dynfact.score(
        source,
        target,
        hypotheses=[
            work / f"translation-{name}{suffix}.{index}.hyp" for name in (row.baseline, row.system) if name != "-"
        ],
        references=sorted(work.glob(f"test{index}.{target}*")),
        source=work / f"test{index}.{source}",
        scoring=dynfact.Scoring(metrics=args.metrics, lowercase=args.lowercase, aligner=args.aligner),
    )
    system = evaluation.systems[-1]
    significant = {name for name, it in system.comparisons.items() if it.p is not None and it.p < _LEVEL}
    return {name: Result(system.scores[name], name in significant) for name in args.metrics}


def cell(by_seed: list[Result]) -> str:
    scores = [result.score for result in by_seed if result.score is not None]
    if len(scores) < len(by_seed):
        return "undefined"
    spread = f" ± {statistics.stdev(scores):.2f}" if len(scores) > 1 else ""
    return f"{statistics.mean(scores):.2f}{spread}" + "*" * all(result.is_significant for result in by_seed)


def average(by_set: tuple[Result, ...]) -> Result:
    scores = [result.score for result in by_set if result.score is not None]
    return Result(statistics.mean(scores) if len(scores) == len(by_set) else None, False)


def tables(title: str, rows: list[Row], args: Namespace) -> dict[str, list[list[str]]]:
    """By title, a table for every two metrics. Its first row is its header."""
    sets = [(work, index, name) for work in args.work for index, (name,) in enumerate(_lines(work / "tests.txt"))]
    names = [name for *_, name in sets] + ["Average"] * (len(sets) > 1)
    cells: dict[tuple[Row, str], list[str]] = {}
    for row in rows:
        measured = [[measure(work, index, row, seed, args) for seed in args.seeds] for work, index, _ in sets]
        for metric in args.metrics:
            by_set = [[own[metric] for own in by_seed] for by_seed in measured]
            averages = list(map(average, zip(*by_set, strict=True)))
            cells[row, metric] = list(map(cell, [*by_set, averages]))
    made = {}
    for metrics in (args.metrics[start : start + 2] for start in range(0, len(args.metrics), 2)):
        columns = [(place, metric) for place in range(len(names)) for metric in metrics]
        header = ["Model", *(f"{names[place]} {label_of(metric)}" for place, metric in columns)]
        body = [[row.label, *(cells[row, metric][place] for place, metric in columns)] for row in rows]
        made[f"{title}: {' and '.join(map(label_of, metrics))}"] = [header, *body]
    return made


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("work", nargs="+", type=Path, help="folders with rows.tsv and tests.txt")
    parser.add_argument("--dest", required=True, help="the output's name, without .md and .tex")
    parser.add_argument("--languages", nargs=2, required=True)
    parser.add_argument("--metrics", nargs="+", required=True)
    parser.add_argument("--seeds", nargs="+", required=True)
    parser.add_argument("--lowercase", action="store_true")
    parser.add_argument("--aligner", default=dynfact.Scoring.aligner)
    args = parser.parse_args()
    rows = defaultdict(list)
    for title, *row in _lines(args.work[0] / "rows.tsv"):
        rows[title].append(Row(*row))
    made = {name: table for title, own in rows.items() for name, table in tables(title, own, args).items()}
    note = f"A star: p < {_LEVEL} against the row's baseline, by the paired bootstrap over documents."
    if len(args.seeds) > 1:
        note += f" Means and standard deviations are over {len(args.seeds)} seeds, and a star holds for each seed."
    for suffix, style, mark in [("tex", "latex_booktabs", "% "), ("md", "pipe", "")]:
        text = ""
        for title, (header, *body) in made.items():
            alignment = ["left", *["right"] * (len(header) - 1)]
            text += f"{mark}{title}\n\n{tabulate(body, header, style, disable_numparse=True, colalign=alignment)}\n\n"
        text += f"{mark}{note}\n"
        Path(f"{args.dest}.{suffix}").write_text(text.replace("±", r"$\pm$") if mark else text, encoding="utf-8")
    print(text, end="")


if __name__ == "__main__":
    try:
        main()
    except dynfact.DynfactError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
