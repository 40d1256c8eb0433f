"""How each choice of adapted weights changes the likelihood of the reference: a cheap guide to the defaults."""

import argparse

from dynfact import Denoising
from dynfact.adaptation.update import DocumentAdaptation
from dynfact.decoding.forcing import score_documents
from dynfact.documents.parallel import read_parallel
from dynfact.models.loading import load_model

CHOICES = [
    {"copies": 0},
    *({"select": "random", "lr": rate} for rate in (0.1, 1.0, 10.0)),
    *({"select": "gradient", "lr": rate} for rate in (0.01, 0.1)),
    {"select": "random", "lr": 1.0, "modules": "transformer.encoder.layers.5."},
    {"task": "fake"},
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a model with an adapter")
    parser.add_argument("prefix", help="a dev set: PREFIX.SOURCE and PREFIX.TARGET")
    parser.add_argument("--documents", type=int, default=6, help="how many to use, from the end")
    args = parser.parse_args()

    model = load_model(args.model)
    source, target = model.vocabulary.source, model.vocabulary.target
    documents = read_parallel(args.prefix, source.language, target.language)[-args.documents :]
    documents = [(list(map(source.encode, left)), list(map(target.encode, right))) for left, right in documents]
    print(f"{sum(len(left) for left, _ in documents)} sentences; nats for each token")
    for choice in CHOICES:
        adaptation, log_probs, gains = DocumentAdaptation(model, Denoising(**choice)), [], []
        for sentences, references in documents:
            with adaptation.adapted_to(sentences) as report:
                log_probs += [value for row in score_documents(model, [sentences], references) for value in row]
            gains.append(report.loss_after - report.loss_before if report else 0)
        reference = -sum(log_probs) / len(log_probs)
        print(f"{choice}: reference {reference:.4f}, reconstruction {sum(gains) / len(gains):+.4f}", flush=True)


if __name__ == "__main__":
    main()
