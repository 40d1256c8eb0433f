"""Telling whether a resume file belongs to a job, and whether two workers have the same one."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from dynfact.adaptation.adadpi.learning_settings import TermLearning
from dynfact.documents.document import ParsedFile
from dynfact.documents.markup import Code
from dynfact.documents.text import STANDARD_INPUT
from dynfact.jobs.setup import Setup

_FILES = "model's, glossary's or memory's file"

# What version 1 of the resume file knew of, in its order.
_SETTINGS_1 = """source_lang target_lang model context glossary memory cache term_repairs beam beam_margin batch_size
    device precision split protect adapt""".split()
_METHODS_1 = {
    "Denoising": "copies share select modules layers lr clip dropout task seed".split(),
    "TermLearning": """trigger rate threshold layer heads window by lessons steps lr memory_lr reminder_lr optimizer
        keep modules rank alpha latents noise seed""".split(),
}


def fingerprint(files: Sequence[ParsedFile], setup: Setup) -> dict[str, Any]:
    """Each entry changes with something that could change a translation, and is named after it."""
    # A format may keep part of a file, such as a finished translation, in neither its text nor its segments.
    contents = (hashlib.sha256(file.path.read_bytes()).hexdigest() for file in files if _can_be_read_again(file.path))
    return {"input": _digest(files, "".join(contents)), **setup.choices(), _FILES: _sizes_and_dates(setup)}


def fingerprint_of_version_2(files: Sequence[ParsedFile], setup: Setup) -> dict[str, Any]:
    return fingerprint([], setup) | {"input": _digest(files, "")}


def fingerprint_of_copy(files: Sequence[ParsedFile], setup: Setup) -> dict[str, Any]:
    """The same on another machine, whose copies of the files have other dates."""
    return fingerprint(files, setup) | {_FILES: [size for size, _ in _sizes_and_dates(setup)]}


def differences(one: dict[str, Any], other: dict[str, Any]) -> list[str]:
    return [name for name in one | other if one.get(name) != other.get(name)]


def fingerprint_of_version_1(files: Sequence[ParsedFile], setup: Setup) -> str | None:
    """None if the job has a setting that version 1 did not know."""
    if setup.adapt is None and (setup.memory or setup.cache):
        setup = replace(setup, adapt=(TermLearning(),))
    choices, settings = setup.choices(), setup.to_dict()
    if not choices.keys() <= set(_SETTINGS_1):
        return None
    for name, chosen in choices.get("adapt", {}).items():
        if name not in _METHODS_1 or not chosen.keys() <= set(_METHODS_1[name]):
            return None
        settings["adapt"][name] = {field: settings["adapt"][name][field] for field in _METHODS_1[name]}
    dates = [tuple(entry) for entry in _sizes_and_dates(setup)]
    return _digest(files, repr(({name: settings[name] for name in _SETTINGS_1}, dates)))


def _can_be_read_again(path: Path) -> bool:
    return path != STANDARD_INPUT and path.is_file()


def _sizes_and_dates(setup: Setup) -> list[list[int]]:
    named = [Path(name) for name in [*setup.inputs, setup.cache] if name]
    files = [file for path in named for file in [path, *sorted(path.glob("*"))] if file.is_file()]
    return [[file.stat().st_size, file.stat().st_mtime_ns] for file in files]


def _digest(files: Sequence[ParsedFile], beginning: str) -> str:
    digest = hashlib.sha256(beginning.encode())
    for file in files:
        digest.update(repr([len(document.slots) for document in file.documents]).encode())
        for chunk in file.chunks:
            digest.update(repr(chunk if isinstance(chunk, str) else list(map(_plain, chunk.parts))).encode())
    return digest.hexdigest()


def _plain(part: str | Code) -> str | Code:
    """A format's own kind of code may hold a set, which each process prints in another order."""
    return part if isinstance(part, str) else Code(part.raw, part.kind, part.name)
