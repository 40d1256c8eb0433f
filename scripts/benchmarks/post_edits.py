"""What learning from each corrected segment gains on the next ones. The control reuses exact repeats only."""

import argparse
import time

import sacrebleu

from dynfact import Model, Translator
from dynfact.formats.parallel import read_parallel


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", help="PREFIX.en and PREFIX.de, taken as one document")
    parser.add_argument("--model", default="google-t5/t5-small")
    parser.add_argument("--segments", type=int, help="use only the first so many")
    parser.add_argument("--adapt", nargs="+", default=["terms", "memory"], help="the ways of learning to compare")
    args = parser.parse_args()
    pairs = [pair for document in read_parallel(args.prefix, "en", "de") for pair in zip(*document, strict=True)]
    sources, references = map(list, zip(*pairs[: args.segments], strict=True))
    model = Model("en", "de", args.model)

    def report(name: str, lines: list[str]) -> None:
        print(f"{name}: {sacrebleu.corpus_bleu(lines, [references]).score:.2f}", flush=True)

    report("plain", plain := Translator("en", "de", model=model, context=0).translate(sources).lines)
    latest = (dict(zip(sources[:place], references, strict=False)).get(source) for place, source in enumerate(sources))
    report("exact repeats", [earlier or line for earlier, line in zip(latest, plain, strict=True)])
    for adapt in args.adapt:
        lines, started = [], time.process_time()
        with Translator("en", "de", model=model, context=0, adapt=adapt).document() as document:
            for source, reference in zip(sources, references, strict=True):
                lines.append(document.translate(source).text)
                document.learn(source, reference)
        report(f"adapt={adapt}, {time.process_time() - started:.0f} s", lines)


if __name__ == "__main__":
    main()
