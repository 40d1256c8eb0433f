"""`--formality` on the lines of a corpus whose source and reference both address someone."""

import argparse
import subprocess
import time
from collections import Counter
from pathlib import Path

from dynfact import Model, Translator
from dynfact.formats.parallel import read_parallel
from dynfact.languages.address import addresses_someone, forms_used

PAIR = ("en", "de")


def objections(judge: Path, lines: list[str]) -> int:
    answer = subprocess.run([judge], input="\n".join(lines) + "\n", text=True, capture_output=True, check=True)
    return sum(map(bool, answer.stdout.splitlines()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="its path without the language")
    parser.add_argument("judge", type=Path, help="a program that prints the grammar rules that each line breaks")
    parser.add_argument("work", type=Path, help="gets the translations, to be read")
    parser.add_argument(
        "--lines", default=":", type=lambda text: slice(*(int(it) if it else None for it in text.split(":")))
    )
    parser.add_argument("--model", default="google-t5/t5-small")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    pairs = [pair for document in read_parallel(args.corpus, *PAIR) for pair in zip(*document, strict=True)]
    sources = [
        source for source, target in pairs if addresses_someone(source, "en") and forms_used(source, target, PAIR)
    ]
    sources, model = sources[args.lines], Model(*PAIR, args.model)
    print(f"| {len(sources)} lines | Sie | du | Both | Neither | Flagged for it | The judge objects | Seconds |")
    for formality in (None, "formal", "informal"):
        started, translator = time.process_time(), Translator(*PAIR, model=model, context=0, formality=formality)
        segments = [own.segments[0] for own in translator.translate_documents([[source] for source in sources])]
        seconds, lines = time.process_time() - started, [segment.text for segment in segments]
        (args.work / f"address.{formality}.tsv").write_text("".join(f"{it.source}\t{it.text}\n" for it in segments))
        used = Counter(" ".join(sorted(forms_used(it.source, it.text, PAIR))) for it in segments)
        counts = [used[name] for name in ("formal", "informal", "formal informal", "")]
        counts += [sum("address" in it.flags for it in segments), objections(args.judge, lines), round(seconds)]
        print(f"| {formality} | {' | '.join(map(str, counts))} |")


if __name__ == "__main__":
    main()
