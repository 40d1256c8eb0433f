"""The table on memories in docs/results-translating.md. Translations are kept in WORK, so a second run goes on."""

import argparse
import json
import re
import subprocess
import sys
import time
from itertools import islice
from pathlib import Path

from dynfact import Scoring, score
from dynfact.formats.parallel import ParallelDocument, read_parallel
from dynfact.memory.translation_memory import open_memory

PAIR = ("en", "de")


def read_set(args: argparse.Namespace) -> list[ParallelDocument]:
    prefix = "benchmarks/news.dev" if args.domain == "news" else f"memories/{args.domain}/{args.split}"
    return read_parallel(str(args.data / prefix), *PAIR)[:: args.every]


def by_command(args: argparse.Namespace, documents: list[ParallelDocument], *flags: object) -> dict:
    """The whole process is timed."""
    source, report = args.work / f"{args.name}.en", args.work / f"{args.name}.report.json"
    source.write_text("".join(line + "\n" for sources, _ in documents for line in ["<d>", *sources]))
    command = [sys.executable, "-m", "dynfact", "translate", source, "-s", "en", "-t", "de", "--model", args.model]
    started = time.perf_counter()
    subprocess.run([*map(str, [*command, "--report", report, *flags])], check=True, stdout=subprocess.DEVNULL)
    seconds, records = time.perf_counter() - started, json.loads(report.read_text())["documents"]
    segments = [segment for record in records for segment in record["segments"]]
    flagged = sum(bool(segment["flags"]) for segment in segments)
    return {"lines": [segment["translation"] for segment in segments], "seconds": seconds, "flagged": flagged}


def run_row(row: str, args: argparse.Namespace, documents: list[ParallelDocument]) -> dict:
    """A row is `plain`, `copy`, or a memory's name with any flags after it."""
    kept = args.work / (re.sub(r"\W+", "-", f"{args.name} {row}") + ".json")
    if not kept.exists():
        name, *flags = row.split()
        if name == "copy":
            memory = open_memory([args.data / f"memories/{args.domain}/memory"], PAIR)
            found = (memory.matches(line, 1) for sources, _ in documents for line in sources)
            result = {"lines": [matches[0].target if matches else "" for matches in found], "seconds": 0}
        else:
            memories = [] if name == "plain" else ["--memory", args.data / f"memories/{name}/memory"]
            result = by_command(args, documents, *memories, *flags)
        kept.write_text(json.dumps(result))
    return json.loads(kept.read_text())


def bleu_cell(documents: list[ParallelDocument], wanted: list[bool], plain: list[str], lines: list[str]) -> str:
    """Of the lines that are true in `wanted`, with the difference from `plain`."""

    def chosen(flat: list[str]) -> list[list[str]]:
        marked = zip(flat, wanted, strict=True)
        own = [[line for line, keep in islice(marked, len(sources)) if keep] for sources, _ in documents]
        return list(filter(None, own))

    if not any(wanted):
        return ""
    references = chosen([line for _, targets in documents for line in targets])
    systems = [chosen(plain), chosen(lines)]
    system = score(*PAIR, hypotheses=systems, references=[references], scoring=Scoring(metrics=["s_bleu"])).systems[1]
    cell = f"{system.scores['s_bleu']:.1f}"
    if lines is plain:
        return cell
    comparison = system.comparisons["s_bleu"]
    return "{}, {:+.1f} [{:+.1f}, {:+.1f}]".format(cell, comparison.difference, *comparison.interval).replace("-", "−")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds memories/ and benchmarks/")
    parser.add_argument("work", type=Path)
    parser.add_argument("domain", help="a folder of memories/, or news")
    parser.add_argument("rows", nargs="*", help=run_row.__doc__)
    parser.add_argument("--split", default="test")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth document")
    parser.add_argument("--model", default="google-t5/t5-small")
    args = parser.parse_args()
    args.name = f"{args.domain}.{args.split}.{args.every}"
    args.work.mkdir(parents=True, exist_ok=True)
    documents = read_set(args)
    sources = [line for own, _ in documents for line in own]
    memory = open_memory([] if args.domain == "news" else [args.data / f"memories/{args.domain}/memory"], PAIR)
    is_near = [bool(memory.matches(line, 1, least=50)) for line in sources]
    groups = [[True] * len(sources), is_near, [not near for near in is_near]]
    results = {row: run_row(row, args, documents) for row in [*args.rows, "plain"]}
    plain = results["plain"]["lines"]
    print(f"| | All {len(sources)} lines | {sum(is_near)} with a match | The others | As plain | flagged | Seconds |")
    for row, result in results.items():
        cells = [bleu_cell(documents, wanted, plain, result["lines"]) for wanted in groups]
        same = sum(ours == theirs for ours, theirs in zip(result["lines"], plain, strict=True))
        print(f"| {row} | {' | '.join(cells)} | {same} | {result.get('flagged', '')} | {result['seconds']:.0f} |")


if __name__ == "__main__":
    main()
