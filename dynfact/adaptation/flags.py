"""The `--adapt-*` flags, the same in `dynfact translate` and in fairseq."""

from argparse import ArgumentParser, Namespace
from dataclasses import fields
from typing import Any, get_args

from dynfact.adaptation.settings import Denoising


def add_denoising_flags(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("adaptation to each document")
    for field in fields(Denoising):
        group.add_argument(
            f"--adapt-{field.name}",
            type=type(field.default),
            choices=get_args(field.type) or None,
            help=f"{field.metadata['help']} (default: {field.default or 'all'})",
        )


def given_denoising_flags(args: Namespace) -> dict[str, Any]:
    """The fields of `Denoising` that the user set."""
    values = {field.name: getattr(args, f"adapt_{field.name}", None) for field in fields(Denoising)}
    return {name: value for name, value in values.items() if value is not None}
