"""What learning from each corrected segment gains on the next ones. The control reuses exact repeats only."""

import argparse

import sacrebleu

from dynfact import TermLearning, Translator
from dynfact.documents.parallel import read_parallel


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", help="PREFIX.en and PREFIX.de, taken as one document")
    parser.add_argument("--model", default="google-t5/t5-small")
    parser.add_argument("--segments", type=int, help="use only the first so many")
    parser.add_argument("--rates", type=float, nargs="+", default=[TermLearning.memory_lr])
    args = parser.parse_args()
    pairs = [it for document in read_parallel(args.prefix, "en", "de") for it in zip(*document, strict=True)]
    sources, references = map(list, zip(*pairs[: args.segments], strict=True))

    def report(name: str, lines: list[str]) -> None:
        print(f"{name}: {sacrebleu.corpus_bleu(lines, [references]).score:.2f}", flush=True)

    report("plain", plain := Translator("en", "de", model=args.model, context=0).translate(sources).lines)
    latest = (dict(zip(sources[:at], references, strict=False)).get(it) for at, it in enumerate(sources))
    report("exact repeats", [earlier or line for earlier, line in zip(latest, plain, strict=True)])
    for rate in args.rates:
        lines = []
        translator = Translator("en", "de", model=args.model, context=0, adapt=TermLearning(memory_lr=rate))
        with translator.document() as document:
            for source, reference in zip(sources, references, strict=True):
                lines.append(document.translate(source).text)
                document.learn(source, reference)
        report(f"learning at {rate}", lines)


if __name__ == "__main__":
    main()
