"""An evaluation as a table: for a terminal, Markdown or LaTeX."""

import re

from tabulate import tabulate

from dynfact.metrics.catalogue import label_of
from dynfact.metrics.evaluation import Evaluation, System
from dynfact.metrics.significance import Comparison


def number(value: float | None, sign: str = "") -> str:
    return "undefined" if value is None else f"{value:{sign}.2f}"


def describe(comparison: Comparison) -> str:
    if comparison.interval is None:
        return number(comparison.difference, "+")
    low, high = comparison.interval
    return f"{number(comparison.difference, '+')} [{low:+.2f}, {high:+.2f}] p={comparison.p:.3f}"


def score_rows(evaluation: Evaluation) -> list[list[str]]:
    """A header, and a row for each score, since there are more scores than systems."""
    columns = [*evaluation.systems, *[evaluation.reference] * bool(evaluation.reference.tallies)]

    def cells(system: System, name: str) -> list[str]:
        score = number(system.tallies[name].score) if name in system.tallies else ""
        change = describe(system.comparisons[name]) if name in system.comparisons else ""
        return [score, change] if system.comparisons else [score]

    header = [it for system in columns for it in [system.name, *["difference [95%]"] * bool(system.comparisons)]]
    names = evaluation.systems[0].tallies
    return [
        ["Score", *header],
        *([label_of(it), *(c for system in columns for c in cells(system, it))] for it in names),
    ]


def notes(evaluation: Evaluation) -> list[str]:
    lines = [f"Warning: {system.name}: {warning}" for system in evaluation.systems for warning in system.warnings]
    lines += [f"{name}: {tally.signature}" for name, tally in evaluation.systems[0].tallies.items()]
    return lines + [evaluation.method] * (len(evaluation.systems) > 1)


def format_table(evaluation: Evaluation, style: str) -> str:
    rows, lines = score_rows(evaluation), notes(evaluation)
    rows[0] = [" ".join(cell.split()) for cell in rows[0]]
    lines = [" ".join(line.split()) for line in lines]
    if style == "markdown":
        rows[0], lines = list(map(_markdown, rows[0])), [f"- {_markdown(line)}" for line in lines]
    elif style == "latex":
        rows, lines = [[cell.replace("…", "...") for cell in row] for row in rows], [f"% {line}" for line in lines]
    form = {"text": "simple", "markdown": "pipe", "latex": "latex_booktabs"}[style]
    alignment = ["left", *["right"] * (len(rows[0]) - 1)]
    return "\n".join([tabulate(rows[1:], rows[0], form, disable_numparse=True, colalign=alignment), "", *lines])


def _markdown(text: str) -> str:
    return re.sub(r"[\\|*`<>&]|\](?=\()|\b_|_\b", r"\\\g<0>", text)
