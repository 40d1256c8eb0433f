"""Arguments that several subcommands take."""

import importlib
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from dynfact.errors import DynfactError


def add_languages(parser: ArgumentParser, required: bool = True) -> None:
    parser.add_argument("-s", "--source-lang", required=required, metavar="LANG", help="source language, such as en")
    parser.add_argument("-t", "--target-lang", required=required, metavar="LANG", help="target language, such as de")


def add_format(parser: ArgumentParser) -> None:
    parser.add_argument("--docids", type=Path, metavar="FILE", help="a document id for each line of plain text")
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument(
        "--format", metavar="NAME", help="lines, markdown, html, srt, ... (default: by suffix or content)"
    )
    formats.add_argument(
        "--unwrap", dest="format", action="store_const", const="wrapped", help="the text is hard-wrapped paragraphs"
    )


def check_format(args: Namespace) -> None:
    from dynfact.documents.formats import FORMATS

    if args.format and args.format not in FORMATS:
        raise DynfactError(f"--format must be one of {', '.join(FORMATS)}, not {args.format}")


def add_glossary(parser: ArgumentParser) -> None:
    parser.add_argument("--glossary", type=Path, metavar="FILE", help="required terms: TSV, CSV, xlsx or TBX")


def print_result(text: str) -> None:
    """As UTF-8, whatever the terminal's encoding is said to be."""
    sys.stdout.buffer.write(text.encode(errors="replace") + b"\n")
    sys.stdout.buffer.flush()


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument("--model", metavar="MODEL", help="a Hugging Face name, a folder or a checkpoint")
    parser.add_argument(
        "--context", type=int, metavar="N", help="previous sentences to read (default: the model's own)"
    )
    parser.add_argument(
        "--device", default="auto", metavar="D", help="cpu, cuda, cuda:1, ... (default: a GPU if there is one)"
    )
    parser.add_argument("--precision", choices=["fp32", "fp16", "bf16", "int8"], default="fp32", help="default: fp32")
    add_user_dir(parser)


def add_user_dir(parser: ArgumentParser) -> None:
    parser.add_argument("--user-dir", type=Path, metavar="DIR", help="a package that defines the model's architecture")


def import_user_dir(folder: Path | None) -> None:
    if folder is None or folder.name == "dynfact":
        return
    if not (folder / "__init__.py").is_file():
        raise DynfactError(f"--user-dir {folder} has no __init__.py")
    sys.path.insert(0, str(folder.resolve().parent))
    importlib.import_module(folder.resolve().name)
