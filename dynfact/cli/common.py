"""Arguments that several subcommands take."""

import importlib
import sys
from argparse import ArgumentParser
from pathlib import Path

from dynfact.errors import DynfactError


def add_languages(parser: ArgumentParser, required: bool = True) -> None:
    parser.add_argument("-s", "--source-lang", required=required, metavar="LANG", help="source language, such as en")
    parser.add_argument("-t", "--target-lang", required=required, metavar="LANG", help="target language, such as de")


def add_user_dir(parser: ArgumentParser) -> None:
    parser.add_argument("--user-dir", type=Path, metavar="DIR", help="a package that defines the model's architecture")


def import_user_dir(folder: Path | None) -> None:
    if folder is None or folder.name == "dynfact":
        return
    if not (folder / "__init__.py").is_file():
        raise DynfactError(f"--user-dir {folder} has no __init__.py")
    sys.path.insert(0, str(folder.resolve().parent))
    importlib.import_module(folder.resolve().name)
