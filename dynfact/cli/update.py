"""Bring a project's translations up to date, in place."""

import logging
from argparse import ArgumentParser, Namespace
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import dynfact
from dynfact.cli.common import (
    add_formality,
    add_format,
    add_glossary,
    add_memory,
    add_model,
    add_selection,
    import_user_dir,
    print_result,
)
from dynfact.errors import DynfactError
from dynfact.outputs import locked

if TYPE_CHECKING:
    from dynfact.translation.resources import Resources

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", type=Path, metavar="SOURCE", help="a file or a folder")
    parser.add_argument("target", metavar="TARGET", help="its translation; {lang} stands for each language")
    parser.add_argument("-s", "--source-lang", required=True, metavar="LANG", help="source language, such as en")
    parser.add_argument(
        "-t", "--target-lang", required=True, nargs="+", action="extend", metavar="LANG", help="one or more: de fr"
    )
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument(
        "--check", action="store_true", help="change nothing, and exit with 1 if anything is out of date or flagged"
    )
    modes.add_argument(
        "--accept",
        nargs="*",
        metavar="PLACE",
        help="approve the drafts in a FILE, at FILE:LINE or at FILE:KEY (default: all), and change no target",
    )
    parser.add_argument(
        "--lock", type=Path, metavar="FILE", help="default: dynfact.lock at the top of the source's repository"
    )
    add_format(parser, has_documents=False)
    add_selection(parser)
    add_model(parser)
    add_glossary(parser)
    add_memory(parser)
    add_formality(parser)
    parser.epilog = "{lang} may also stand in --model, --glossary and --memory."


def run(args: Namespace) -> int:
    from dynfact.updating.lock import Lock, find_lock
    from dynfact.updating.project import Project

    if not (args.source.is_file() or args.source.is_dir()):
        raise DynfactError(f"cannot read {args.source}: it is neither a file nor a folder")
    path = args.lock or find_lock(args.source)
    with nullcontext() if args.check else locked(path, path.with_name(f".dynfact-lock-{path.name}")):
        options = args.format, args.include, args.exclude
        project = Project(args.source, args.target, args.source_lang, args.target_lang, Lock(path), *options)
        if args.accept is not None:
            project.accept(args.accept)
        elif not args.check:
            project.update(partial(_resources, args))
    lines = [*project.outdated(), *project.flagged()]
    if lines:
        print_result("\n".join(lines))
    logger.info("%s", project.summary())
    return 1 if args.check and lines else 0


def _resources(args: Namespace, language: str) -> "Resources":
    def own(name: object) -> str | None:
        return str(name).replace("{lang}", language) if name else None

    import_user_dir(args.user_dir)
    translator = dynfact.Translator(
        args.source_lang,
        language,
        model=own(args.model),
        glossary=own(args.glossary),
        memory=list(filter(None, map(own, args.memory or ()))),
        formality=args.formality,
        context=args.context,
        device=args.device,
        precision=args.precision,
    )
    return translator.resources
