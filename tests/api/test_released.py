"""What the manual shows keeps working: `released.json` lists its flags, and the members of the public classes.

A member's entry is null for an attribute, and otherwise lists its arguments. `_` is one that the manual gives by
position and does not name, and those after `*` it gives by name.
"""

import inspect
import json
import re
from argparse import ArgumentParser
from pathlib import Path

import pytest
from toy import tiny_model

import dynfact
from dynfact.cli.main import COMMANDS
from dynfact.models import context
from dynfact.models.stored import export_model

ROOT = Path(__file__).parents[2]
RELEASED = json.loads((ROOT / "tests/stored/released.json").read_text())


@pytest.fixture(scope="module")
def owners(tmp_path_factory):
    """The public names, and an example of each kind of object that the API hands out."""
    folder = tmp_path_factory.mktemp("released")
    export_model(tiny_model(), folder / "model")
    (folder / "in.txt").write_text("dog\n")
    translator = dynfact.Translator("en", "de", model=folder / "model", beam=1)
    translation, sheet = translator.translate(["dog"]), translator.open_text("dog")
    evaluation = dynfact.score("en", "de", hypotheses=[[["a"]]], references=[[["a"]]], scoring=dynfact.Scoring(metrics=["chrf"]))  # fmt: skip
    with translator.document() as document:
        yield {name: getattr(module, name) for module in (dynfact, context) for name in module.__all__} | {
            "translation": translation,
            "segment": translation.segments[0],
            "report": translator.translate_file(folder / "in.txt"),
            "document": document,
            "sheet": sheet,
            "row": sheet.rows[0],
            "evaluation": evaluation,
            "system": evaluation.systems[0],
        }


@pytest.mark.parametrize("name", RELEASED["members"])
def test_members_are_there_and_take_their_arguments(name, owners):
    assert name in owners
    for member, arguments in RELEASED["members"][name].items():
        found = owners[name] if member == "__call__" else getattr(owners[name], member)
        if arguments is not None:
            positional, _, keywords = (part.split() for part in arguments.partition("*"))
            bound = inspect.signature(found).bind(*positional, **dict.fromkeys(keywords))
            assert all(bound.arguments.get(argument) == argument for argument in positional if argument != "_")


@pytest.mark.parametrize("program", RELEASED["flags"])
def test_flags_are_there(program):
    parser, flags = ArgumentParser(), RELEASED["flags"][program].split()
    name, *modes = program.split()
    if name == "dynfact":
        COMMANDS[modes[0]].add_arguments(parser)
        if modes[1:]:
            parser = next(action for action in parser._actions if action.dest == "action").choices[modes[1]]
    else:
        from fairseq.models import ARCH_MODEL_REGISTRY
        from fairseq.tasks import TASK_REGISTRY

        from dynfact import plugin  # noqa: F401

        if modes == ["generate"]:
            parser.add_argument("--beam")
        (TASK_REGISTRY | ARCH_MODEL_REGISTRY)[name].add_args(parser)
        flags += [] if modes else RELEASED["flags"]["dynfact_sentence"].split()
    assert set(flags) <= parser._option_string_actions.keys()


def test_nothing_is_listed_that_the_manual_does_not_show():
    pages = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), ROOT / "examples/previous_sentence/__init__.py"]
    words = set(re.findall(r"[\w-]+", " ".join(page.read_text() for page in pages)))
    flags = {flag for flags in RELEASED["flags"].values() for flag in flags.split()}
    assert flags <= words
    # A field of the settings is shown as its flag.
    words |= {re.sub("^--(adapt-|terms-|memory-)?", "", flag).replace("-", "_") for flag in flags}
    for members in RELEASED["members"].values():
        names = {name for member, arguments in members.items() for name in [member, *(arguments or "").split()]}
        assert names - {"__call__", "_", "*"} <= words
