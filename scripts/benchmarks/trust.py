"""Fits TRUST in dynfact/decoding/neighbours.py: the odds of a vote that make the references of dev sets likeliest.

Among the examples are documents with an unrelated memory. One domain is left out of the fit, as a check.
With --tuned, it fits the second column, on each domain's own tuned model and memory.
"""

import argparse
import random
from pathlib import Path
from typing import NamedTuple

import torch

from dynfact import Model, Retrieval
from dynfact.adaptation.retrieval.retriever import BLOCK, Recollection, Retriever, has_words
from dynfact.decoding.forcing import with_end_markers
from dynfact.decoding.neighbours import TRUST, Neighbours, Voters, coefficients_for, keys_of
from dynfact.formats.parallel import read_parallel
from dynfact.memory.sentence_pairs import sentence_pairs, sentences_of
from dynfact.memory.translation_memory import Memory, open_memory
from dynfact.models.batch import Batch, History
from dynfact.models.ragged import Ragged
from dynfact.text.markup import plain_text

PAIR = ("en", "de")
SETS = [  # the dev set, the memory, and how many words to take
    ("libreoffice", "libreoffice", 6000),
    ("handbook", "handbook", 2500),
    ("wesnoth", "wesnoth", 2500),
    ("news", "libreoffice", 1200),
    ("handbook", "libreoffice", 1200),
    ("libreoffice", "handbook", 1200),
]


class Examples(NamedTuple):
    signs: torch.Tensor
    """tokens × voters × signs."""
    is_right: torch.Tensor
    """tokens × voters: true where the vote is for the reference's token."""
    log_probs: torch.Tensor
    """tokens × 1: what the model gives the reference's."""

    @classmethod
    def join(cls, parts: list["Examples"]) -> "Examples":
        return cls(*map(torch.cat, zip(*parts, strict=True)))

    def loss(self, coefficients: torch.Tensor) -> torch.Tensor:
        """Nats for each token, against the model alone. No vote is dropped here."""
        log_odds = self.signs @ coefficients
        right = torch.cat([self.log_probs, log_odds.masked_fill(~self.is_right, -torch.inf)], 1).logsumexp(1)
        total = torch.cat([torch.zeros_like(self.log_probs), log_odds], 1).logsumexp(1)
        return (self.log_probs[:, 0] - right + total).mean()


def dev_documents(data: Path, domain: str, words: int) -> list[list[tuple[str, str]]]:
    """The sentence pairs of a seeded choice of documents."""
    prefix = data / ("benchmarks/news.dev" if domain == "news" else f"memories/{domain}/dev")
    documents, chosen = read_parallel(str(prefix), *PAIR), []
    random.Random(0).shuffle(documents)
    for sources, targets in documents:
        pairs = []
        for source, target in filter(all, zip(sources, targets, strict=True)):
            if len(sentences_of([source], PAIR[0])) == 1:
                pairs.append((source, target))
            pairs += [tuple(map(plain_text, pair)) for pair in sentence_pairs([source], [target], PAIR)]
        if pairs and words > 0:
            chosen.append(pairs[:BLOCK])
            words -= sum(len(source.split()) for source, _ in chosen[-1])
    return chosen


@torch.no_grad()
def examples_of(retriever: Retriever, memory: Memory, documents: list[list[tuple[str, str]]]) -> Examples:
    model, found = retriever.keys.model, []
    for document in documents:
        texts = [source for source, _ in document]
        pairs, evidence = Recollection(retriever, memory).recall(texts, texts)
        sources, targets = zip(*map(retriever.keys.tokenise, document), strict=True)
        encoded = model.encode(Batch([[source] for source in sources]))
        state = model.start(encoded, encoded.batch.rows, History())
        inputs = Ragged.of_tokens([[*model.vocabulary.target_start, *target] for target in targets], model.device)
        features = model.decode(inputs, state).features
        log_probs, wanted = model.logits(features.values).log_softmax(-1), with_end_markers(model, targets)[:, None]
        table = retriever.keys.table(pairs)
        voters = Voters([Neighbours(table, *own) for own in zip(evidence, has_words(texts, table), strict=True)])
        votes = voters.votes(keys_of(model, state, features), log_probs)
        found.append(Examples(votes.signs, votes.tokens == wanted, log_probs.gather(1, wanted)))
    return Examples.join(found)


def fit(sets: list[Examples]) -> torch.Tensor:
    joined = Examples.join(sets)
    coefficients = torch.tensor(coefficients_for(0), requires_grad=True)
    optimizer = torch.optim.LBFGS([coefficients], max_iter=200, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimizer.zero_grad()
        (value := joined.loss(coefficients)).backward()
        return value

    optimizer.step(loss)
    return coefficients.detach()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds memories/ and benchmarks/")
    parser.add_argument("--model", default="google-t5/t5-small")
    parser.add_argument("--tuned", type=Path, metavar="WORK", help="where tuning.py has put its models")
    parser.add_argument("--leave-out", default="wesnoth")
    parser.add_argument("--share", type=float, default=1.0, help="use only this share of each set's words")
    args = parser.parse_args()
    sets, as_it_is = {}, torch.tensor(coefficients_for(bool(args.tuned)))
    for domain, name, words in SETS:
        if args.tuned and domain != name:
            continue
        retriever = Retriever(Model(*PAIR, args.tuned / name if args.tuned else args.model).network, Retrieval())
        memory = open_memory([args.data / f"memories/{name}/memory"], PAIR)
        sets[domain, name] = examples_of(retriever, memory, dev_documents(args.data, domain, args.share * words))
    fitted = fit([examples for names, examples in sets.items() if args.leave_out not in names])
    print(dict(zip(TRUST, (round(value, 2) for value in fitted.tolist()), strict=True)))
    print("| Text | Memory | Coverage | TRUST as it is | Fitted now | Fitted on this set alone |")
    for (domain, name), examples in sets.items():
        losses = (examples.loss(own) for own in (as_it_is, fitted, fit([examples])))
        print(
            f"| {domain} | {name} | {examples.signs[..., -1].mean():.2f} |",
            *(f"{loss:+.3f} |" for loss in losses),
        )


if __name__ == "__main__":
    main()
