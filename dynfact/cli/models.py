"""List the published models that translate a pair of languages, with their licences."""

import shlex
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from dynfact.cli.common import add_languages, print_result
from dynfact.models.published import ModelNeededError, choices, default_choice, suggestion


def add_arguments(parser: ArgumentParser) -> None:
    add_languages(parser)


def run(args: Namespace) -> int:
    from tabulate import tabulate

    pair = args.source_lang, args.target_lang
    found, default = choices(pair), default_choice(pair)
    rows = [[it.name, it.target_tag, it.terms, "yes" if it == default else ""] for it in found]
    if rows:
        print_result(tabulate(rows, ["Model", "Target tag", "Licence", "Default"], "plain"))
    if default is None:
        command = f"dynfact translate FILE -s {pair[0]} -t {pair[1]} --model {suggestion(pair).name}"
        print_result(f"{'No default is listed' if rows else 'No listed model has this pair'}. Try: {command}")
    return 0


def with_command(error: ModelNeededError, argv: Sequence[str]) -> str:
    """The error's message, ending in the user's own command with the suggested model."""
    if any(argument.startswith("--key") for argument in argv):  # a secret is not repeated
        return str(error)
    return f"{error.advice}, run: {shlex.join(['dynfact', *argv, '--model', error.model])}"
