"""A program that was written against a release keeps working. `released.json` only ever grows."""

import inspect
import json
import pkgutil
from argparse import ArgumentParser
from pathlib import Path

import pytest
import torch
from toy import random_sentences, tiny_model

from dynfact import Denoising
from dynfact.adaptation.denoising.denoiser import Denoiser
from dynfact.cli.main import COMMANDS
from dynfact.decoding.search import search_documents
from dynfact.decoding.settings import SearchSettings
from dynfact.decoding.sources import as_sources
from dynfact.models.context import DocumentModel, Encoded, Ragged, register
from dynfact.models.context.base import ARCHITECTURES

RELEASED = json.loads((Path(__file__).parents[1] / "stored/released.json").read_text())


@pytest.mark.parametrize("name", RELEASED["members"])
def test_names_and_arguments(name):
    module, _, attribute = name.rpartition(".")
    assert attribute in pkgutil.resolve_name(module).__all__
    owner = pkgutil.resolve_name(f"{module}:{attribute}")
    for member, arguments in RELEASED["members"][name].items():
        found = owner if member == "__call__" else getattr(owner, member)
        if arguments is not None:
            old, now = arguments.split(), inspect.signature(found).parameters
            positional = [name for name in now if now[name].kind != now[name].KEYWORD_ONLY]
            assert set(old) <= now.keys()
            assert positional[: len(old)] == old[: len(positional)]
            assert all(now[name].default is not now[name].empty for name in now.keys() - old)


@pytest.mark.parametrize("program", RELEASED["flags"])
def test_flags(program):
    parser, flags = ArgumentParser(), RELEASED["flags"][program].split()
    name, _, mode = program.partition(" ")
    if name == "dynfact":
        COMMANDS[mode].add_arguments(parser)
    else:
        from fairseq.models import ARCH_MODEL_REGISTRY
        from fairseq.tasks import TASK_REGISTRY

        import dynfact.plugin  # noqa: F401

        if mode == "generate":
            parser.add_argument("--beam")
        (TASK_REGISTRY | ARCH_MODEL_REGISTRY)[name].add_args(parser)
        flags += [] if mode else RELEASED["flags"]["dynfact_sentence"].split()
    assert set(flags) <= parser._option_string_actions.keys()


class LateEncoder(DocumentModel):
    """A user's subclass that runs its encoder only when decoding starts, and keeps a module in a plain list."""

    def build(self):
        self.kept = [self.transformer.encoder]

    def encode(self, batch):
        return Encoded(batch, [torch.zeros(1, 16)] * len(batch.sentences))

    def source_states(self, encoded, rows, history):
        tokens = [self.vocabulary.frame(encoded.batch.sentences[row]) for row in rows]
        return self.kept[0](self.transformer.embed_source(Ragged.of_tokens(tokens, self.device)))


def test_a_users_subclass_translates_and_adapts_as_the_class_that_it_copies(monkeypatch):
    monkeypatch.setitem(ARCHITECTURES, "late", None)
    del ARCHITECTURES["late"]
    register("late")(LateEncoder)
    ours, theirs = (tiny_model((name, {}), adapter=True) for name in ("sentence", "late"))
    document, search = random_sentences(3), SearchSettings(beam=2, max_length_a=1, max_length_b=2)
    settings = Denoising(lr=2.0, share=0.2)
    changes, _ = Denoiser(ours, settings).learn(document)

    def scores(model, changes):
        return [found[0].score for found in search_documents(model, [as_sources(document, changes)], search)]

    assert scores(theirs, None) == pytest.approx(scores(ours, None), abs=1e-5)
    assert scores(theirs, changes) == pytest.approx(scores(ours, changes), abs=1e-5)
    assert scores(theirs, changes) != pytest.approx(scores(theirs, None), abs=1e-4)
    assert Denoiser(theirs, settings).documents_at_once == 1
