"""Takes a fine-tuned model part of the way back to the one it started from, which undoes much of what it forgot."""

import argparse
from pathlib import Path

import torch

from dynfact.models.loading import load_model
from dynfact.models.stored import export_model


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tuned")
    parser.add_argument("original")
    parser.add_argument("--share", type=float, default=0.3, help="of the original")
    parser.add_argument("--dest", type=Path, required=True, metavar="DIR")
    args = parser.parse_args()
    model = load_model(args.tuned)
    original = load_model(args.original, (model.vocabulary.source.language, model.vocabulary.target.language))
    for name, weight in original.transformer.named_parameters():
        model.transformer.get_parameter(name).lerp_(weight, args.share)
    export_model(model, args.dest)


if __name__ == "__main__":
    main()
