"""Arguments that several subcommands take."""

import importlib
import os
import sys
from argparse import ArgumentParser
from pathlib import Path

from dynfact.errors import DynfactError
from dynfact.languages.address import FORMALITIES
from dynfact.storage import writing


def add_languages(parser: ArgumentParser, required: bool = True) -> None:
    parser.add_argument("-s", "--source-lang", required=required, metavar="LANG", help="source language, such as en")
    parser.add_argument(
        "-t", "--target-lang", required=required, metavar="LANG", help="target language: de, pt-BR, ..."
    )


def add_format(parser: ArgumentParser, has_documents: bool = True) -> None:
    if has_documents:
        parser.add_argument("--docids", type=Path, metavar="FILE", help="a document id for each line of plain text")
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument(
        "--format", metavar="NAME", help="lines, markdown, html, srt, ... (default: by suffix or content)"
    )
    formats.add_argument(
        "--unwrap", dest="format", action="store_const", const="wrapped", help="the text is hard-wrapped paragraphs"
    )


def add_glossary(parser: ArgumentParser) -> None:
    parser.add_argument("--glossary", type=Path, metavar="FILE", help="required terms: TSV, CSV, xlsx or TBX")


def add_memory(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--memory",
        type=Path,
        action="append",
        metavar="FILE",
        help="earlier translations: TMX, a table, parallel text or a store; of several, the first wins a tie",
    )


def add_formality(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--formality",
        choices=FORMALITIES,
        help="how to address the reader, as Sie or du (default: as the memory or the document's start does)",
    )


def add_selection(parser: ArgumentParser, others: str = "the rest are passed over") -> None:
    for flag, help in [
        ("--include", f"take only these of a folder's files, as in 'locales/*.json'; {others}"),
        ("--exclude", "do not take these of a folder's files as documents"),
    ]:
        parser.add_argument(flag, action="append", default=[], metavar="PATTERN", help=help)


def add_overwrite(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--overwrite", action="store_true", help="also replace what dynfact did not write, or what has changed since"
    )


def print_result(text: str, end: str = "\n") -> None:
    """As UTF-8, whatever the terminal's encoding is said to be."""
    if sys.stdout is None:
        raise DynfactError("cannot write standard output: it is closed")
    with writing("standard output"):
        try:
            sys.stdout.buffer.write((text + end).encode(errors="replace"))
            sys.stdout.buffer.flush()
        except OSError:
            # Python would try what is left in the buffer again as it exits, and complain a second time.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise


def add_model(parser: ArgumentParser, precision: str = "auto") -> None:
    parser.add_argument("--model", metavar="MODEL", help="a Hugging Face name, a folder or a checkpoint")
    parser.add_argument(
        "--context", type=int, metavar="N", help="previous sentences to read (default: the model's own)"
    )
    parser.add_argument(
        "--device", default="auto", metavar="D", help="cpu, cuda, cuda:1, ... (default: a GPU if there is one)"
    )
    parser.add_argument(
        "--precision",
        choices=["auto", "fp32", "fp16", "bf16", "int8"],
        default=precision,
        help="auto is bf16 on a GPU that has it, and otherwise fp32 (default: %(default)s)",
    )
    add_user_dir(parser)


def add_bpe_codes(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--bpe-codes",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="a stock fairseq model's BPE codes or sentencepiece model; a second one is for the target",
    )


def add_user_dir(parser: ArgumentParser) -> None:
    parser.add_argument("--user-dir", type=Path, metavar="DIR", help="a package that defines the model's architecture")


def import_user_dir(folder: Path | None) -> None:
    if folder is None or folder.name == "dynfact":
        return
    if not (folder / "__init__.py").is_file():
        raise DynfactError(f"--user-dir {folder} has no __init__.py")
    sys.path.insert(0, str(folder.resolve().parent))
    importlib.import_module(folder.resolve().name)
