"""Binarise parallel documents for fairseq-train and fairseq-generate."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from dynfact.cli.common import add_bpe_codes, add_languages
from dynfact.errors import DynfactError

_VOCAB_SIZE = 16000


def add_arguments(parser: ArgumentParser) -> None:
    corpora = {"nargs": "+", "action": "extend", "default": [], "metavar": "PREFIX"}
    for name, purpose in [
        ("train", "training corpora: PREFIX.SOURCE and PREFIX.TARGET, FILE,FILE or one bilingual file"),
        ("valid", "validation corpora, which become the splits valid, valid1, ..."),
        ("test", "test corpora, which become the splits test, test1, ..."),
    ]:
        parser.add_argument(f"--{name}", help=purpose, **corpora)  # type: ignore[arg-type]
    add_languages(parser)
    parser.add_argument("--dest", type=Path, required=True, metavar="DIR", help="the folder to make")
    vocabulary = parser.add_mutually_exclusive_group()
    vocabulary.add_argument("--pretrained", metavar="NAME", help="use this model's vocabulary")
    vocabulary.add_argument(
        "--vocab-size", type=int, metavar="N", help=f"learn one of this size (default: {_VOCAB_SIZE})"
    )
    parser.add_argument(
        "--subwords",
        choices=["sentencepiece", "bpe"],
        help="one sentencepiece model (default), or Moses or jieba words and N subword-nmt merges for each language",
    )
    add_bpe_codes(parser)


def run(args: Namespace) -> int:
    if args.bpe_codes and not args.pretrained:
        raise DynfactError("--bpe-codes needs --pretrained")
    if args.pretrained and args.subwords:
        raise DynfactError("--subwords cannot be used with --pretrained, which brings its own")
    if not args.train and not (args.pretrained and (args.valid or args.test)):
        raise DynfactError("give --train, or else --pretrained with --valid or --test")
    if args.vocab_size is not None and args.vocab_size < 1:
        raise DynfactError(f"--vocab-size must be positive, not {args.vocab_size}")
    from dynfact.data.binarising import prepare

    prefixes = {"train": args.train} if args.train else {}
    for name in ("valid", "test"):
        prefixes |= {f"{name}{number or ''}": [prefix] for number, prefix in enumerate(getattr(args, name))}
    pair = args.source_lang, args.target_lang
    prepare(
        prefixes,
        pair,
        args.dest,
        args.pretrained,
        args.subwords or "sentencepiece",
        args.vocab_size or _VOCAB_SIZE,
        args.bpe_codes,
    )
    return 0
