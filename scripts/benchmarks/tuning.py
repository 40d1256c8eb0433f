"""The tables on tuning in docs/tuning.md. Models and translations are kept in WORK, so a second run goes on."""

import argparse
import re
import subprocess
import sys
import time
from copy import copy
from pathlib import Path

from memory_gain import PAIR, bleu_cell, read_set, run_row
from overview import run

from dynfact.formats.parallel import read_parallel
from dynfact.models.change import Change
from dynfact.models.tuned import CHANGE_FILE

DOMAINS = ["libreoffice", "wesnoth", "handbook"]
TABLES = ["tuned", "minutes", "others", "hook", "fairseq", "unrelated"]


def tuned(args: argparse.Namespace, domain: str, *flags: str) -> tuple[str, str]:
    """The flag that names the model, and the seconds of its last run, which may have been a resumed one."""
    folder = args.work / "".join([domain, *flags])
    seconds = folder.with_name(f"{folder.name}.seconds")
    if not folder.exists():
        memory, started = args.data / f"memories/{domain}/memory", time.perf_counter()
        command = ["tune", "sft", "--model", args.model, "--train", memory, "-s", "en", "-t", "de", "-o", folder]
        subprocess.run([sys.executable, "-m", "dynfact", *map(str, command), *flags], check=True, stdout=sys.stderr)
        seconds.write_text(f"{time.perf_counter() - started:.0f}")
    return f"--model={folder}", seconds.read_text() if seconds.exists() else ""


def show(args: argparse.Namespace, domain: str, label: str, row: str, tuning_seconds: str = "") -> None:
    args = copy(args)
    args.domain, args.name = domain, f"{domain}.{args.split}.{args.every}"
    documents = read_set(args)
    plain, result = (run_row(own, args, documents) for own in ("plain", row))
    cell = bleu_cell(documents, [True] * len(plain["lines"]), plain["lines"], result["lines"])
    print(f"| {domain} | {label} | {cell} | {result['seconds']:.0f} | {tuning_seconds} |", flush=True)


def show_others(args: argparse.Namespace, domain: str, label: str, model: str) -> None:
    """Only the documents that take some of the change are translated, since the rest get the base model."""
    args, subject = copy(args), Change.read(Path(model.partition("=")[2]) / CHANGE_FILE).subject
    args.domain = domain
    documents = read_set(args)
    taking = [own for own in documents if subject.share(subject.count(own[0], "en"))]
    cell = f"{len(taking)} of {len(documents)} documents take any"
    if taking:
        args.name = f"{domain}.{args.split}.{args.every} taking {label}"
        plain, result = (run_row(own, args, taking)["lines"] for own in ("plain", f"plain {model}"))
        cell += f"; those have {bleu_cell(taking, [True] * len(plain), plain, result)}"
    print(f"| {domain} | {label} | {cell} | | |", flush=True)


def by_fairseq(args: argparse.Namespace, domain: str, flags: str) -> tuple[list[str], float]:
    """The lines and the seconds of `fairseq-generate`. One update at a rate of 0 makes the model a checkpoint."""
    texts, data = args.data / "memories" / domain, args.work / f"{domain}.{args.split}.data"
    task, model = [data, "--user-dir=dynfact", "--task=document_translation"], f"--pretrained={args.model}"
    if not data.exists():
        splits = ["--train", texts / "memory", "--test", texts / args.split]
        run("dynfact", "prepare", *splits, "-s", "en", "-t", "de", model, "--dest", data)
    if not (checkpoint := args.work / "checkpoint_last.pt").exists():
        idle = "--arch dynfact_sentence --optimizer sgd --lr 0 --max-update 1 --max-tokens 600 --no-epoch-checkpoints"
        idle += " --disable-validation --valid-subset train --skip-invalid-size-inputs-valid-test"
        run("fairseq-train", *task, model, *idle.split(), "--save-dir", args.work)
    if not (kept := args.work / re.sub(r"\W+", "-", f"{data.name} {flags}")).exists():
        started = time.perf_counter()
        log = run("fairseq-generate", *task, "--path", checkpoint, *flags.split())
        kept.write_text(f"{time.perf_counter() - started}\n{log}")
    seconds, _, log = kept.read_text().partition("\n")
    found = sorted((int(number), text) for number, text in re.findall(r"^D-(\d+)\t.*?\t(.*)", log, re.MULTILINE))
    return [text for _, text in found], float(seconds)


def show_fairseq(args: argparse.Namespace, domain: str, by: str) -> None:
    documents = read_parallel(str(args.data / "memories" / domain / args.split), *PAIR)
    plain, _ = by_fairseq(args, domain, "")
    lines, seconds = by_fairseq(args, domain, f"--adapt-memory=train --memory-by={by}")
    cell = bleu_cell(documents, [True] * len(plain), plain, lines)
    print(f"| {domain} | fairseq-generate --memory-by {by} | {cell} | {seconds:.0f} | |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds memories/ and benchmarks/")
    parser.add_argument("work", type=Path, help="without a space in its path")
    parser.add_argument("domains", nargs="*", default=DOMAINS)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument("--minutes", default="10")
    parser.add_argument("--split", default="test")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth document")
    parser.add_argument("--model", default="google-t5/t5-small")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    print("| Text | With | BLEU, and its gain | Seconds to translate | Seconds to tune |\n|---|---|--:|--:|--:|")
    for domain in args.domains:
        show(args, domain, "Its memory", domain)
        for table, flags in [("tuned", []), ("minutes", [f"--minutes={args.minutes}"])]:
            if table in args.tables:
                (model, seconds), label = tuned(args, domain, *flags), " ".join(["Tuned on", domain, *flags])
                show(args, domain, label, f"plain {model}", seconds)
                show(args, domain, f"{label}, and its memory", f"{domain} {model}", seconds)
                for other in ["news", *(DOMAINS if "others" in args.tables else [])]:
                    if other != domain:
                        show_others(args, other, label, model)
        for by in ["tuning", "both"] if "hook" in args.tables else []:
            show(args, domain, f"--memory-by {by}", f"{domain} --memory-by={by}")
        for by in ["neighbours", "tuning", "both"] if "fairseq" in args.tables else []:
            show_fairseq(args, domain, by)
        for other in DOMAINS if "unrelated" in args.tables else []:
            if other != domain:
                show(args, domain, f"The memory of {other}", other)


if __name__ == "__main__":
    main()
