"""How well adapters correct tokens and restore sentences, beside a control in which they read the wrong text."""

import argparse
from dataclasses import replace
from itertools import chain, cycle
from random import Random

import torch
import torch.nn.functional as F

from dynfact.adaptation.denoising.reconstruction import Example, corrupt, reconstruct, reconstruction_logits
from dynfact.decoding.forcing import with_end_markers
from dynfact.formats.parallel import read_parallel
from dynfact.models.batch import pack
from dynfact.models.context.base import DocumentModel
from dynfact.models.loading import load_model

COPIES = 3
SUBTASKS = {"correcting": False, "restoring": True}


def corrupted_pieces(model: DocumentModel, prefix: str) -> list[list[Example]]:
    source, random, pieces = model.vocabulary.source, Random(0), []
    for sentences, _ in read_parallel(prefix, source.language, model.vocabulary.target.language):
        for run in pack([1] * len(sentences), model.config.piece_sentences):
            pieces.append([source.encode(sentences[index]) for index in run])
    return [corrupt(piece, model, random) for piece in pieces for _ in range(COPIES)]


def with_wrong_inputs(pieces: list[list[Example]]) -> list[list[Example]]:
    """Each example gets the input of one of its kind from half the set away."""
    half = len(pieces) // 2
    later = list(chain(*pieces[half:], *pieces[:half]))
    inputs = {omitted: cycle([it.source for it in later if it.omitted == omitted]) for omitted in SUBTASKS.values()}
    return [[replace(it, source=next(inputs[it.omitted])) for it in piece] for piece in pieces]


@torch.no_grad()
def describe(model: DocumentModel, pieces: list[list[Example]]) -> str:
    """Tokens are predicted after the right earlier ones, and end markers do not count. Whole answers are greedy."""
    counts = {omitted: torch.zeros(5) for omitted in SUBTASKS.values()}
    for piece in pieces:
        logits = reconstruction_logits(model, [piece]).split([len(it.target) + 1 for it in piece])
        for example, own, answer in zip(piece, logits, reconstruct(model, [piece]), strict=True):
            if example.target:
                wanted = with_end_markers(model, [example.target])[:-1]
                nats, right = F.cross_entropy(own[:-1], wanted, reduction="sum"), (own[:-1].argmax(1) == wanted).sum()
                counts[example.omitted] += torch.tensor([nats, right, len(wanted), answer == example.target, 1])
    parts = []
    for name, omitted in SUBTASKS.items():
        nats, right, tokens, whole, answers = counts[omitted]
        parts.append(f"{name} {nats / tokens:.2f} nats, {right / tokens:.1%} of tokens, {whole / answers:.1%} whole")
    return "; ".join(parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", help="PREFIX.SOURCE and PREFIX.TARGET")
    parser.add_argument("models", nargs="+", help="each with an adapter")
    args = parser.parse_args()
    for name in args.models:
        model = load_model(name)
        pieces = corrupted_pieces(model, args.prefix)
        print(f"{name}: {describe(model, pieces)}", flush=True)
        print(f"  with the wrong input: {describe(model, with_wrong_inputs(pieces))}", flush=True)


if __name__ == "__main__":
    main()
