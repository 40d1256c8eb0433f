"""Ways of adapting one model, compared by the reference's likelihood, which is cheap, and if asked by translating."""

import argparse
import ast
from pathlib import Path

from measuring import bleu_tally, change, loss_tally, measure

from dynfact.formats.parallel import read_parallel
from dynfact.models.loading import load_model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a model with an adapter")
    parser.add_argument("prefix", help="a dev set: PREFIX.SOURCE and PREFIX.TARGET")
    parser.add_argument(
        "rows", nargs="*", help="each a dictionary of Denoising's fields, and of other or ceiling: True"
    )
    parser.add_argument("--every", type=int, default=1, metavar="N", help="use only every Nth document")
    parser.add_argument("--translate", type=Path, metavar="STEM", help="also write each row's output to STEM.NUMBER")
    args = parser.parse_intermixed_args()

    model = load_model(args.model)
    documents = read_parallel(args.prefix, model.vocabulary.source.language, model.vocabulary.target.language)
    documents = documents[:: args.every]
    before = measure(model, documents, {"copies": 0}, translate=bool(args.translate))
    print(f"{sum(len(it) for it, _ in documents)} sentences, {loss_tally(before).score:.4f} nats a token", flush=True)
    if args.translate:
        print(f"{bleu_tally(before, [documents]).score:.2f} BLEU", flush=True)
    for number, row in enumerate(args.rows):
        found = measure(model, documents, ast.literal_eval(row), translate=bool(args.translate))
        gains = change(loss_tally(before), loss_tally(found), 4)
        if args.translate:
            lines = (line for document in found["translations"] for line in ["<d>", *document])
            Path(f"{args.translate}.{number}").write_text("".join(it + "\n" for it in lines), encoding="utf-8")
            gains += f", BLEU {change(bleu_tally(before, [documents]), bleu_tally(found, [documents]), 2)}"
        print(f"{row}: {gains}, {found['seconds']:.0f} s to adapt", flush=True)


if __name__ == "__main__":
    main()
