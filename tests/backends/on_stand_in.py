"""What must work on a GPU, tried on the stand-in device. test_devices.py runs this in a process of its own."""

import math
import runpy
import sys

import pytest
import stand_in
import torch
from programs import ROOT
from toy import VARIANTS, best_hypotheses, random_sentences, tiny_model, variant_id

from dynfact import Denoising, Model, Retrieval, TermLearning, Translator
from dynfact.adaptation.retrieval.key_cache import KeyCache
from dynfact.backends.chat.generation import Generator, Request
from dynfact.decoding.neighbours import Neighbours
from dynfact.decoding.rows import search_rows
from dynfact.decoding.settings import SearchSettings
from dynfact.decoding.sources import Source
from dynfact.models.batch import Batch, History
from dynfact.models.stored import export_model

MEMORY = [("dog is big", "hund ist hoch"), ("it is old", "er ist alt"), ("cat is red", "katze ist rot")]
LINES = ["dog is old", "it is red"]


@pytest.fixture
def device():
    with stand_in.in_use() as name:
        yield name


def test_it_refuses_what_a_gpu_refuses(device):
    here, there = torch.ones(2), torch.ones(2, device=device)
    with pytest.raises(RuntimeError, match="two devices"):
        here + there
    with pytest.raises(RuntimeError):
        there.numpy()
    stand_in.waits.clear()
    assert (there * torch.tensor(3.0))[there > 0].tolist() == [3, 3]
    assert len(stand_in.waits) == 2


@pytest.mark.parametrize("variant", {name: (name, options) for name, options in VARIANTS}.values(), ids=variant_id)
def test_each_architecture_searches_and_takes_a_training_step_as_on_the_cpu(variant, device):
    document, search = random_sentences(2), SearchSettings(beam=2, max_length_a=0, max_length_b=3)
    results = []
    for where in ("cpu", device):
        model = tiny_model(variant).to(where)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        model.logits(model(Batch([document]), document)).logsumexp(1).mean().backward()
        optimizer.step()
        results.append([it.score for it in best_hypotheses(model, [document], search)])
    assert results[1] == pytest.approx(results[0], abs=1e-4)


@pytest.mark.parametrize(
    "options",
    [
        {"context": 1},
        {"adapt": Denoising(copies=2, select="gradient")},
        {"adapt": Retrieval(by="both"), "memory": MEMORY},
        {"adapt": TermLearning(trigger="token", threshold=0.0, steps=1), "glossary": {"dog": "buch"}},
    ],
    ids=["context", "denoise", "memory", "terms"],
)
def test_every_kind_of_adaptation_translates_as_on_the_cpu(options, tmp_path, device):
    model = tiny_model(adapter=True, max_positions=10)
    export_model(model, tmp_path / "model")
    expected, found = (
        Translator("en", "de", model=tmp_path / "model", device=where, beam=2, **options).translate(LINES).segments
        for where in ("cpu", device)
    )
    assert found == expected


@pytest.mark.parametrize("guided", [False, True], ids=["plain", "memory"])
def test_the_search_waits_little_more_than_once_in_a_step(guided, device):
    model, neighbours = tiny_model(blended=True).to(device), None
    if guided:
        table = KeyCache(model).table(MEMORY)
        has_word = torch.ones(len(table.words), dtype=torch.bool, device=device)
        neighbours = Neighbours(table, torch.ones(3, 3, device=device), has_word)

    def waits(steps):
        search = SearchSettings(beam=2, beam_margin=math.inf, min_length=steps, max_length_a=0, max_length_b=steps)
        wanted = {0: Source([5, 6, 7], forced=[8] * 6, neighbours=neighbours)}
        stand_in.waits.clear()
        search_rows(model, model.encode(Batch([[[5, 6, 7]]])), History(), wanted, search, retry=False)
        return len(stand_in.waits)

    assert 14 <= waits(16) - waits(2) <= 16


def test_a_chat_models_step_waits_once_for_all_its_rows(tiny_chat_model, device):
    networks = {where: Model("en", "de", tiny_chat_model, device=where).network for where in ("cpu", device)}

    def generate(where, steps):
        stand_in.waits.clear()
        requests = [Request([5, 6, 7][:length], 0, steps + length, lambda _: False) for length in (1, 3, 2)]
        return [it.tokens for it in Generator(networks[where], ()).generate(requests)], len(stand_in.waits)

    tokens, waits = generate(device, 4)
    assert tokens == generate("cpu", 4)[0]
    assert waits - generate(device, 1)[1] == 3


def test_gpu_check_runs(device, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["gpu_check.py", "--device", device, "--tiny"])
    runpy.run_path(str(ROOT / "scripts/benchmarks/gpu_check.py"), run_name="__main__")
    assert "times as fast as transformers" in capsys.readouterr().out
