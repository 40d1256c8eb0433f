"""The `--adapt-*`, `--terms-*` and `--memory-*` flags: one for each field of the settings."""

from argparse import ArgumentParser, Namespace
from dataclasses import fields
from typing import Any, get_args

from dynfact.adaptation.adadpi.settings import TermLearning
from dynfact.adaptation.denoising.settings import Denoising
from dynfact.adaptation.retrieval.settings import Retrieval

_GROUPS: dict[type, tuple[str, str]] = {
    Denoising: ("adapt", "adapting by denoising (Dynamic-FACT)"),
    TermLearning: ("terms", "learning terms (AdaDPI)"),
    Retrieval: ("memory", "adapting to a translation memory"),
}


def add_flags(parser: ArgumentParser, settings: type, only: tuple[str, ...] = ()) -> None:
    prefix, title = _GROUPS[settings]
    group = parser.add_argument_group(title)
    for field in fields(settings):
        if only and field.name not in only:
            continue
        choices = get_args(field.type) or None
        group.add_argument(
            f"--{prefix}-{field.name.replace('_', '-')}",
            type=field.metadata["type"],
            choices=choices,
            metavar=None if choices else {int: "N", float: "X"}.get(field.metadata["type"], "LIST"),
            help=f"{field.metadata['help']} (default: {'all' if field.default == '' else field.default})",
        )


def given_flags(args: Namespace, settings: type) -> dict[str, Any]:
    """The fields that the user set."""
    values = {field.name: getattr(args, f"{_GROUPS[settings][0]}_{field.name}", None) for field in fields(settings)}
    return {name: value for name, value in values.items() if value is not None}
