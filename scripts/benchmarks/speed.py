"""dynfact beside CTranslate2, transformers and fairseq: the same weights, sentences, beam and cores, in turn.

Each run has a process of its own. CTranslate2 must be installed for its rows, and converting its model is not timed.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import sacrebleu

from dynfact.formats.parallel import ParallelDocument, read_parallel

ENGINES = Path(__file__).with_name("speed_engines.py")


class Run(NamedTuple):
    whole_seconds: float
    translating_seconds: float
    peak_gigabytes: float
    lines: list[str]


def first_sentences(documents: list[ParallelDocument], count: int) -> list[ParallelDocument]:
    kept = []
    for sources, references in documents:
        if count > 0:
            kept.append((sources[:count], references[:count]))
        count -= len(sources)
    return kept


def list_engines(args: argparse.Namespace, work: Path) -> dict[str, tuple[str, dict]]:
    engines = {search: ("hugging_face", {"search": search}) for search in ("transformers", "fairseq")}
    for precision in ("fp32", "int8"):
        theirs = {"folder": str(work / precision), "batch": args.their_batch}
        engines[f"CTranslate2 {precision}"] = "ctranslate", theirs | {"side_by_side": False}
        engines[f"CTranslate2 {precision}, a batch on each core"] = "ctranslate", theirs | {"side_by_side": True}
        engines[f"dynfact {precision}"] = "ours", {"precision": precision, "context": 0}
    engines["dynfact bf16"] = "ours", {"precision": "bf16", "context": 0}
    engines |= {"default context": ("ours", {}), "context 1": ("ours", {"context": 1})}
    if args.memory:
        engines["memory"] = "ours", {"memory": args.memory}
    return {name: engine for name, engine in engines.items() if re.search(args.only, name)}


def convert(model: str, folder: Path) -> None:
    flags = ["--model", model, "--output_dir", folder, "--quantization", folder.name.replace("fp", "float")]
    subprocess.run(
        [sys.executable, "-m", "ctranslate2.converters.transformers", *flags], check=True, capture_output=True
    )


def measure(engine: str, options: dict, source: Path) -> Run:
    output = source.with_suffix(".out")
    output.unlink(missing_ok=True)  # dynfact would not write over what another engine wrote
    started = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, ENGINES, engine, json.dumps(options), source, output], stdout=subprocess.PIPE
    ) as process:
        translating = float(process.stdout.read())
        usage = os.wait4(process.pid, 0)[2]
    lines = [line for line in output.read_text().splitlines() if line != "<d>"]
    return Run(time.perf_counter() - started, translating, usage.ru_maxrss / 2**20, lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", help="PREFIX.en and PREFIX.de")
    parser.add_argument("--sentences", type=int, default=200, help="how many, from the start")
    parser.add_argument("--model", default="google-t5/t5-small")
    parser.add_argument("--beam", type=int, default=5)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--their-batch", type=int, default=32, metavar="N", help="CTranslate2's max_batch_size")
    parser.add_argument("--memory", metavar="FILE", help="add a row with this translation memory")
    parser.add_argument("--only", default="fp32|int8", metavar="REGEX", help="the rows to time (default: %(default)s)")
    args = parser.parse_args()
    documents = first_sentences(read_parallel(args.prefix, "en", "de"), args.sentences)
    references, common = [line for _, own in documents for line in own], {"model": args.model, "beam": args.beam}
    with tempfile.TemporaryDirectory() as folder:
        source, engines = Path(folder, "source.en"), list_engines(args, Path(folder))
        source.write_text("".join(line + "\n" for sources, _ in documents for line in ["<d>", *sources]))
        for engine, options in engines.values():
            if engine == "ctranslate" and not Path(options["folder"]).exists():
                convert(args.model, Path(options["folder"]))
        rounds = [
            [measure(engine, common | options, source) for engine, options in engines.values()]
            for _ in range(args.rounds)
        ]
    print(f"| {len(references)} sentences | Whole process | Without loading | Peak GB | BLEU |\n|---|--:|--:|--:|--:|")
    for name, runs in zip(engines, zip(*rounds, strict=True), strict=True):
        whole, translating, peaks, lines = zip(*runs, strict=True)
        bleu = sacrebleu.corpus_bleu(lines[0], [references]).score
        seconds = " | ".join(f"{statistics.median(column):.1f}" for column in (whole, translating))
        print(f"| {name} | {seconds} | {max(peaks):.2f} | {bleu:.2f} |")


if __name__ == "__main__":
    main()
