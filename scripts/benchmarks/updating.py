"""The processor time of `dynfact update` when it has nothing to do, for a bundle of 5,000 strings."""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

STRINGS, RUNS = 5000, 5


def seconds_of(command: list[str], folder: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="the prefix of English and German lines, as in memories/libreoffice/memory")
    corpus = parser.parse_args().corpus
    with tempfile.TemporaryDirectory() as folder:
        for language, side in [("en", "en"), ("de", "de"), ("de-CH", "de")]:
            lines = Path(f"{corpus}.{side}").read_text().split("\n")[:STRINGS]
            bundle = {f"string{number}": line for number, line in enumerate(lines)}
            Path(folder, f"{language}.json").write_text(json.dumps(bundle, indent=2, ensure_ascii=False))
        for languages in (["de"], ["de", "de-CH"]):
            command = [
                sys.executable,
                "-m",
                "dynfact",
                "update",
                "en.json",
                "{lang}.json",
                "-s",
                "en",
                "-t",
                *languages,
            ]
            _, *times = (seconds_of(command, folder) for _ in range(RUNS + 1))  # the first writes the lock
            print(f"{' '.join(languages)}: {statistics.median(times):.2f} s")


if __name__ == "__main__":
    main()
