"""Time and peak memory of `dynfact translate` at ten times the input: for many documents, and for one long one."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path


def measure(lines: list[str], flags: list[str]) -> tuple[float, float]:
    """Seconds and GB, of the whole command."""
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "in.txt"), Path(folder, "out.txt")
        source.write_text("".join(line + "\n" for line in lines), encoding="utf-8")
        started = time.perf_counter()
        command = [sys.executable, "-m", "dynfact", "translate", source, "-s", "en", "-t", "de", "-o", output, *flags]
        _, status, usage = os.wait4(subprocess.Popen(command, stderr=subprocess.DEVNULL).pid, 0)
        seconds = time.perf_counter() - started
        assert status == 0 and output.read_bytes().count(b"\n") == len(lines)
    return seconds, usage.ru_maxrss / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to dynfact translate.")
    parser.add_argument("text", type=Path, help="English sentences; the short ones are repeated as often as needed")
    parser.add_argument("--sentences", type=int, default=1000, help="the smaller size")
    args, flags = parser.parse_known_args()
    short = [it for it in args.text.read_text(encoding="utf-8").split("\n") if 15 < len(it) < 50][: args.sentences]
    for name, size in [("documents of 25 sentences", 25), ("one document", sys.maxsize)]:
        runs = []
        for count in (args.sentences, 10 * args.sentences):
            numbered = enumerate(islice(cycle(short), count))
            runs.append(measure([it for at, line in numbered for it in ["<d>"] * (at % size == 0) + [line]], flags))
        (seconds, memory), (more_seconds, more_memory) = runs
        print(
            f"{name}: {seconds:.0f} s to {more_seconds:.0f} s ({more_seconds / seconds:.1f} times), "
            f"{memory:.2f} GB to {more_memory:.2f} GB ({more_memory / memory:.2f} times)",
            flush=True,
        )


if __name__ == "__main__":
    main()
