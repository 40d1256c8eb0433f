"""Translate documents."""

import logging
import sys
from argparse import ArgumentParser, Namespace
from contextlib import nullcontext
from pathlib import Path

from dynfact.adaptation.flags import add_denoising_flags, given_denoising_flags
from dynfact.adaptation.settings import Denoising
from dynfact.cli.common import add_languages, add_user_dir, import_user_dir
from dynfact.errors import DynfactError
from dynfact.storage import atomic_file

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", type=Path, metavar="INPUT", help="a text file, or - for standard input")
    add_languages(parser)
    parser.add_argument("-o", "--output", type=Path, metavar="OUT", help="default: standard output")
    parser.add_argument("--model", metavar="MODEL", help="a Hugging Face name, a folder or a checkpoint")
    parser.add_argument("--docids", type=Path, metavar="FILE", help="a document id for each line of INPUT")
    parser.add_argument(
        "--context", type=int, metavar="N", help="previous sentences to read (default: the model's own)"
    )
    parser.add_argument(
        "--adapt", choices=["off", "denoise"], default="off", help="adapt to each document (default: off)"
    )
    parser.add_argument("--beam", type=int, default=5, metavar="N", help="default: 5")
    parser.add_argument(
        "--batch-size", type=int, default=48, metavar="N", help="sentences searched at once (default: 48)"
    )
    parser.add_argument(
        "--device",
        default="auto",
        metavar="D",
        help="cpu, cuda, cuda:1, ... (default: a GPU if there is one)",
    )
    parser.add_argument("--precision", choices=["fp32", "fp16", "bf16"], default="fp32", help="default: fp32")
    add_user_dir(parser)
    add_denoising_flags(parser)


def run(args: Namespace) -> int:
    from dynfact.documents.plain import read_plain

    tuning = given_denoising_flags(args)
    if tuning and args.adapt == "off":
        raise DynfactError(f"--adapt-{next(iter(tuning))} needs --adapt denoise")
    adapt = Denoising(**tuning) if args.adapt == "denoise" else "off"
    text = read_plain(args.input, args.source_lang, args.docids)
    with atomic_file(args.output) if args.output else nullcontext() as output:
        from dynfact.translation.translator import Translator

        import_user_dir(args.user_dir)
        options = {
            name: getattr(args, name) for name in ("model", "context", "beam", "batch_size", "device", "precision")
        }
        translations = Translator(args.source_lang, args.target_lang, adapt=adapt, **options).translate_documents(
            text.documents
        )
        result = text.render([translation.lines for translation in translations]).encode()
        if output:
            output.write_bytes(result)
        else:
            sys.stdout.buffer.write(result)
    return 0
