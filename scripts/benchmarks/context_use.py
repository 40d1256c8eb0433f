"""Whether models use their context: the reference's loss in its own document, and in the midst of another one."""

import argparse

import torch
import torch.nn.functional as F
from measuring import change, loss_tally

from dynfact.decoding.forcing import with_end_markers
from dynfact.formats.parallel import read_parallel
from dynfact.models.batch import Batch, Tokens, pack
from dynfact.models.context.base import DocumentModel
from dynfact.models.loading import load_model

Pair = tuple[Tokens, Tokens]
PASSAGES_AT_ONCE = 16


def passages(model: DocumentModel, own: list[Pair], around: list[Pair]) -> list[tuple[list[Pair], int]]:
    """For each pair of `own`, what the model reads with it if `around` stands in for the rest, and its place there."""
    found = []
    for piece in pack([1] * len(own), model.config.piece_sentences):
        for index in piece:
            read = piece if model.window is None else range(max(0, index - model.window), index + 1)
            found.append(([own[it] if it == index else around[it % len(around)] for it in read], index - read.start))
    return found


@torch.no_grad()
def loss(model: DocumentModel, own: list[Pair], around: list[Pair]) -> list[float]:
    """Nats, and the number of predictions."""
    nats, every = 0.0, passages(model, own, around)
    for start in range(0, len(every), PASSAGES_AT_ONCE):
        some = every[start : start + PASSAGES_AT_ONCE]
        batch = Batch([[source for source, _ in pairs] for pairs, _ in some])
        targets = [target for pairs, _ in some for _, target in pairs]
        rows = [piece[place] for piece, (_, place) in zip(batch.pieces, some, strict=True)]
        if model.history == "none":  # the other sentences need not be decoded
            targets = [target if row in rows else [] for row, target in enumerate(targets)]
        features = model(batch, targets).split([len(target) + 1 for target in targets])
        logits = model.logits(torch.cat([features[row] for row in rows]))
        nats += float(F.cross_entropy(logits, with_end_markers(model, [targets[row] for row in rows]), reduction="sum"))
    return [nats, sum(len(target) + 1 for _, target in own)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", help="PREFIX.SOURCE and PREFIX.TARGET")
    parser.add_argument("models", nargs="+", help="of one vocabulary; each is also compared with the first")
    args = parser.parse_args()
    first = None
    for name in args.models:
        model = load_model(name)
        source, target = model.vocabulary.source, model.vocabulary.target
        documents = [
            list(zip(map(source.encode, left), map(target.encode, right), strict=True))
            for left, right in read_parallel(args.prefix, source.language, target.language)
        ]
        true, other = (
            loss_tally({"losses": [loss(model, own, documents[index - shift]) for index, own in enumerate(documents)]})
            for shift in (0, len(documents) // 2)
        )
        first = first or true
        against = f"{change(first, true, 4)} from the first"
        print(f"{name}: {true.score:.4f} nats a token, {against}, {change(true, other, 4)} in another", flush=True)


if __name__ == "__main__":
    main()
