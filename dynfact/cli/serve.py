"""Serve DeepL's API to translation tools, and a page on which to correct a document."""

import logging
import os
from argparse import ArgumentParser, Namespace
from contextlib import closing, suppress
from pathlib import Path

import dynfact
from dynfact import DynfactError
from dynfact.cli.common import add_glossary, add_model, import_user_dir

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("-s", "--source-lang", required=True, metavar="LANG", help="source language, such as en")
    parser.add_argument(
        "-t", "--target-lang", required=True, nargs="+", action="extend", metavar="LANG", help="one or more, as de fr"
    )
    add_model(parser)
    parser.add_argument("--beam", type=int, metavar="N", help="as for dynfact translate")
    add_glossary(parser)
    parser.add_argument(
        "--memory",
        type=Path,
        action="append",
        default=[],
        metavar="STORE",
        help="the store that corrections go into, one for each target (default: in the data folder); "
        "or TMX or a table, which is only read",
    )
    parser.add_argument(
        "--data", type=Path, metavar="DIR", help="where reviews and glossaries are kept (default: your data folder)"
    )
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    parser.add_argument("--port", type=int, default=8765, metavar="N", help="0 takes a free one (default: %(default)s)")
    keys = parser.add_mutually_exclusive_group()
    keys.add_argument(
        "--key",
        default=os.environ.get("DYNFACT_KEY"),
        metavar="K",
        help="what clients must send (default: DYNFACT_KEY, or one that the server makes and keeps)",
    )
    keys.add_argument("--no-key", action="store_true", help="let every program and user on this machine in")


def run(args: Namespace) -> int:
    try:
        import platformdirs

        from dynfact.server import app, service
    except ModuleNotFoundError as error:
        raise DynfactError(f"serve needs {error.name}: in dynfact's folder, run pip install '.[serve]'") from error
    from dynfact.memory.upkeep import assign_memories

    targets = list(dict.fromkeys(language for given in args.target_lang for language in given.split(",") if language))
    if not targets:
        raise DynfactError("-t must name a language")
    folder = args.data or platformdirs.user_data_path("dynfact", appauthor=False)
    is_key_ours = args.key is None and not args.no_key
    key = app.own_key(folder) if is_key_ours else None if args.no_key else args.key
    with closing(app.listen(args.host, args.port, key)) as listener:
        memories = assign_memories(args.memory, args.source_lang, targets, folder)
        if args.glossary:
            _check_glossary(args.glossary, args.source_lang, targets)
        _close_to_others(folder)
        import_user_dir(args.user_dir)
        models = _models(args, targets)
        translators = {
            target: dynfact.Translator(
                args.source_lang,
                target,
                model=model,
                adapt="memory",
                glossary=args.glossary,
                store=memories[target].store,
                memory=memories[target].others,
                context=args.context,
                beam=args.beam,
            )
            for target, model in models.items()
        }
        pace = min(map(service.Pace.of, models.values()))
        application = app.create_app(service.Service(args.source_lang, translators, folder, pace), key)
        for target in targets:
            logger.info("Corrections for %s go into %s", target, memories[target].store.resolve())
        logger.info("Reviews and glossaries are kept in %s", folder.resolve())
        # A browser does not send what follows a #.
        address = app.address_of(listener) + (f"/#key={key}" if is_key_ours else "")
        if is_key_ours:
            logger.info("Tools need the key that is kept in %s", folder.resolve() / "key")
        logger.info("Serving at %s (the review page; DeepL's API is /v2, and /docs lists all routes)", address)
        app.serve(application, listener)
    return 0


def _close_to_others(folder: Path) -> None:
    """An earlier release made its files as readable as the umask allowed."""
    for path in [*folder.glob("server.sqlite*"), *folder.glob("*-*.memory*")]:
        with suppress(OSError):
            path.chmod(0o600)


def _models(args: Namespace, targets: list[str]) -> "dict[str, dynfact.Model]":
    """Languages that have the same model share its weights."""
    from dynfact.models.loading import default_model

    loaded: dict[str, dynfact.Model] = {}
    models = {}
    for target in targets:
        name = args.model or default_model((args.source_lang, target))
        if name in loaded:
            models[target] = loaded[name].for_target(target)
        else:
            model = dynfact.Model(args.source_lang, target, name, device=args.device, precision=args.precision)
            models[target] = loaded[name] = model
    return models


def _check_glossary(path: Path, source_lang: str, targets: list[str]) -> None:
    """A table that does not name its languages would put one language's terms into all."""
    from dynfact.languages.codes import primary_language
    from dynfact.terms.glossary_files import open_glossary

    seen: dict[frozenset, str] = {}
    for target in targets:
        terms = open_glossary(path, (source_lang, target)).terms.values()
        translated = frozenset((term.source, term.targets) for term in terms if term.targets != (term.source,))
        if translated and primary_language(other := seen.setdefault(translated, target)) != primary_language(target):
            raise DynfactError(f"{path} has the same terms for {other} and {target}: head its columns with languages")
