"""Ways of adapting one model, compared by the reference's likelihood, which is cheap, and if asked by translating."""

import argparse
import ast
import time
from pathlib import Path

import numpy as np

from dynfact import Denoising
from dynfact.adaptation.update import DocumentAdaptation
from dynfact.decoding.documents import decode_documents
from dynfact.decoding.forcing import score_documents
from dynfact.decoding.settings import SearchSettings
from dynfact.documents.parallel import read_parallel
from dynfact.metrics.metric import Corpus, Tally
from dynfact.metrics.significance import compare
from dynfact.models.loading import load_model


def change(before: list[float], after: list[float], tokens: list[int]) -> str:
    """In nats a token, with its 95% interval. Each list has an entry for each document."""
    tallies = (Tally(np.column_stack([it, tokens]), lambda sums: sums[0] / sums[1], "") for it in (before, after))
    found = compare(Corpus("", "", None, [], [], [1] * len(tokens)), *tallies, samples=1000)
    return f"{found.difference:+.4f}" + (" [{:+.4f}, {:+.4f}]".format(*found.interval) if found.interval else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a model with an adapter")
    parser.add_argument("prefix", help="a dev set: PREFIX.SOURCE and PREFIX.TARGET")
    parser.add_argument(
        "rows", nargs="*", help="each a dictionary of Denoising's fields; 'other': True adapts to another document"
    )
    parser.add_argument("--every", type=int, default=1, metavar="N", help="use only every Nth document")
    parser.add_argument("--translate", type=Path, metavar="STEM", help="also write each row's output to STEM.NUMBER")
    args = parser.parse_intermixed_args()

    model = load_model(args.model)
    source, target = model.vocabulary.source, model.vocabulary.target
    documents = read_parallel(args.prefix, source.language, target.language)[:: args.every]
    documents = [(list(map(source.encode, left)), list(map(target.encode, right))) for left, right in documents]
    tokens = [sum(len(it) + 1 for it in references) for _, references in documents]

    def loss(sentences: list, references: list) -> float:
        return -sum(map(sum, score_documents(model, [sentences], references)))

    before = [loss(*document) for document in documents]
    print(f"{sum(len(it) for it, _ in documents)} sentences, {sum(before) / sum(tokens):.4f} nats a token", flush=True)
    for number, row in enumerate(args.rows):
        settings, after, lines, seconds = ast.literal_eval(row), [], [], 0.0
        shift = len(documents) // 2 if settings.pop("other", False) else 0
        adaptation = DocumentAdaptation(model, Denoising(**settings))
        for index, (sentences, references) in enumerate(documents):
            started = time.perf_counter()
            with adaptation.adapted_to(documents[index - shift][0]):
                seconds += time.perf_counter() - started
                after.append(loss(sentences, references))
                if args.translate:
                    outcomes = decode_documents(model, [sentences], SearchSettings())
                    lines += ["<d>", *(target.decode(it.tokens) for it in outcomes)]
        if args.translate:
            Path(f"{args.translate}.{number}").write_text("".join(it + "\n" for it in lines), encoding="utf-8")
        print(f"{row}: {change(before, after, tokens)}, {seconds:.0f} s to adapt", flush=True)


if __name__ == "__main__":
    main()
