"""Parses the command line, and turns a user's mistake into one line and exit status 2."""

import logging
import os
import signal
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from typing import NoReturn

from dynfact import __version__
from dynfact.cli import contrast, export, prepare, score, terms, translate, tune
from dynfact.errors import DynfactError


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise DynfactError(f"{message} (see {self.prog} --help)")


def main(argv: Sequence[str] | None = None) -> int:
    parser = _Parser(prog="dynfact", description="Document-level machine translation.", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"dynfact {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (translate, score, contrast, terms, tune, prepare, export):
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__, allow_abbrev=False)
        module.add_arguments(command)
        command.set_defaults(run=module.run)

    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    logger, handler = logging.getLogger("dynfact"), logging.StreamHandler()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        args = parser.parse_args(argv)
        return args.run(args)
    except DynfactError as error:
        print(f"dynfact: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    finally:
        logger.removeHandler(handler)
