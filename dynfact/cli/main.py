"""Parses the command line, and turns a user's mistake into one line and exit status 2."""

import logging
import os
import signal
import sys
from argparse import Action, ArgumentParser
from collections.abc import Sequence
from typing import Any, NoReturn

from dynfact import __version__, collect_garbage_less_often
from dynfact.cli import (
    check,
    contrast,
    count,
    export,
    memory,
    models,
    prepare,
    score,
    serve,
    terms,
    translate,
    tune,
    update,
)
from dynfact.cli.common import print_result
from dynfact.errors import DynfactError
from dynfact.models.published import ModelNeededError

COMMANDS = {
    module.__name__.rpartition(".")[2]: module
    for module in (
        translate,
        update,
        check,
        count,
        serve,
        models,
        score,
        contrast,
        terms,
        memory,
        tune,
        prepare,
        export,
    )
}


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise DynfactError(f"{message} (see {self.prog} --help)")

    def print_help(self, file: Any = None) -> None:
        """argparse would pass over a failed write in silence."""
        print_result(self.format_help().rstrip())


class _Version(Action):
    def __call__(self, parser: ArgumentParser, *_: Any, **__: Any) -> None:
        print_result(f"dynfact {__version__}")
        parser.exit()


def _parser(argv: Sequence[str]) -> ArgumentParser:
    """Only a command that is named gets its arguments, since listing the metrics takes a heavy import."""
    parser = _Parser(prog="dynfact", description="Document-level machine translation.", allow_abbrev=False)
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, module in COMMANDS.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__, allow_abbrev=False)
        command.set_defaults(run=module.run)
        if name in argv:
            module.add_arguments(command)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    collect_garbage_less_often()
    logger, handler = logging.getLogger("dynfact"), logging.StreamHandler()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        args = _parser(argv).parse_args(argv)
        return args.run(args)
    except DynfactError as error:
        message = models.with_command(error, argv) if isinstance(error, ModelNeededError) else error
        print(f"dynfact: {message}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    finally:
        logger.removeHandler(handler)
