"""The `--adapt-*`, `--terms-*` and `--memory-*` flags: one for each field of the settings."""

from argparse import ArgumentParser, Namespace
from collections.abc import Collection
from dataclasses import fields
from typing import Any

from dynfact.adaptation.adadpi.settings import PAPER, TermLearning
from dynfact.adaptation.denoising.settings import Denoising
from dynfact.adaptation.fields import choices_of
from dynfact.adaptation.methods import KINDS, Adapt
from dynfact.adaptation.retrieval.settings import Retrieval
from dynfact.errors import DynfactError

_GROUPS: dict[type, tuple[str, str]] = {
    Denoising: ("adapt", "adapting by denoising (Dynamic-FACT)"),
    TermLearning: ("terms", "learning terms (AdaDPI)"),
    Retrieval: ("memory", "adapting to a translation memory"),
}


def add_flags(parser: ArgumentParser, settings: type, only: Collection[str] = ()) -> None:
    prefix, title = _GROUPS[settings]
    group = parser.add_argument_group(title)
    if settings is TermLearning and not only:
        group.add_argument(
            "--terms-preset", choices=["paper"], help="the paper's own update; the other flags then change it"
        )
    for field in fields(settings):
        if only and field.name not in only:
            continue
        choices, default = choices_of(field) or None, field.metadata["default"]
        group.add_argument(
            f"--{prefix}-{field.name.replace('_', '-')}",
            type=type(default),
            choices=choices,
            metavar=None if choices else {int: "N", float: "X"}.get(type(default), "LIST"),
            help=f"{field.metadata['help']} (default: {'all' if default == '' else default})",
        )


def given_flags(args: Namespace, settings: type) -> dict[str, Any]:
    """Return the fields that the user set."""
    values = {field.name: getattr(args, f"{_GROUPS[settings][0]}_{field.name}", None) for field in fields(settings)}
    preset = PAPER if settings is TermLearning and getattr(args, "terms_preset", None) else {}
    return preset | {name: value for name, value in values.items() if value is not None}


def adapt_from_flags(args: Namespace, default: tuple[type, ...], has_memory: bool) -> Adapt:
    """Return the methods that `--adapt` names, or else the `default` ones, with their flags. No flag gives None."""
    given = {kind: given_flags(args, kind) for kind in _GROUPS}
    if not (args.adapt or any(given.values())):
        return None
    if not has_memory and (args.adapt == "memory" or given[Retrieval]):
        raise DynfactError("adapting to a memory needs --memory or --previous")
    kinds = KINDS[args.adapt] if args.adapt else default
    if not args.adapt and given[TermLearning] and (has_memory or TermLearning in default):
        kinds = (TermLearning, Retrieval) if given[Retrieval] else (TermLearning,)  # LoRA steps replace the votes
    for kind, values in given.items():
        if values and kind not in kinds:
            name = next(name for name in KINDS if KINDS[name] == (kind,))
            raise DynfactError(f"--{_GROUPS[kind][0]}-{next(iter(values)).replace('_', '-')} needs --adapt {name}")
    return tuple(kind(**given[kind]) for kind in kinds)
