"""What must work on a GPU, tried on the stand-in device. test_devices.py runs this in a process of its own."""

import math
import runpy
import sys
from dataclasses import replace

import pytest
import stand_in
import torch
from programs import ROOT
from toy import VARIANTS, best_hypotheses, random_sentences, tiny_model, variant_id

from dynfact import Denoising, Model, Retrieval, TermLearning, Translator
from dynfact.adaptation.retrieval.key_cache import KeyCache
from dynfact.backends.chat.generation import Generator, Request
from dynfact.decoding import graphs
from dynfact.decoding.neighbours import Neighbours
from dynfact.decoding.rows import search_rows
from dynfact.decoding.settings import SearchSettings
from dynfact.decoding.sources import Source
from dynfact.decoding.strategies import DiverseGroups, DiverseSiblings, Sampling
from dynfact.models.batch import Batch, History
from dynfact.models.context.base import DocumentModel
from dynfact.models.length_groups import Groups
from dynfact.models.stored import export_model

MEMORY = [("dog is big", "hund ist hoch"), ("it is old", "er ist alt"), ("cat is red", "katze ist rot")]
EACH_ARCHITECTURE = [(name, {}) for name in dict(VARIANTS)] + [("han", {"context_side": "joint"})]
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


@pytest.mark.parametrize("variant", dict(VARIANTS).items(), ids=variant_id)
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


def documents_of_unequal_sentences(count):
    lengths = [40 if row == 1 else 2 + row % 3 for row in range(count)]
    return [[[3 + (row + shift) % 28] * length for row, length in enumerate(lengths)] for shift in (0, 5)]


@pytest.mark.parametrize("variant", EACH_ARCHITECTURE, ids=variant_id)
def test_rows_are_grouped_by_length_with_the_cpus_gradients(variant, device, monkeypatch):
    monkeypatch.setattr("dynfact.models.length_groups._GROUP_COST_ON_GPU", 100)
    documents, gradients, groups = documents_of_unequal_sentences(5), [], []
    monkeypatch.setattr(Groups, "biases", lambda own, bias, real=Groups.biases: groups.append(own) or real(own, bias))
    for where in ("cpu", device):
        groups.clear()
        model = tiny_model(variant).to(where)
        model.logits(model(Batch(documents), documents[1] + documents[0])).logsumexp(1).sum().backward()
        gradients.append({name: own.grad.cpu() for name, own in model.named_parameters() if own.grad is not None})
    assert groups
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("variant", EACH_ARCHITECTURE, ids=variant_id)
def test_an_update_launches_nothing_for_each_sentence_and_hardly_waits(variant, device):
    model = tiny_model(variant).to(device).train()

    def launches(sentences):
        documents = documents_of_unequal_sentences(sentences)
        model.zero_grad()
        stand_in.launches.clear()
        stand_in.waits.clear()
        model.logits(model(Batch(documents), documents[1] + documents[0])).logsumexp(1).sum().backward()
        assert len(stand_in.waits) <= (
            3 if variant[0] == "san" else 0
        )  # one of its own, and sparsemax's for each piece
        return len(stand_in.launches)

    assert 300 < launches(5) == launches(20) < 1500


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


def varied_sources(model):
    """Of different lengths, with every kind of constraint, and with two memories or none."""
    sources = [Source([4 + number] * (2 + 2 * number), number=number) for number in range(6)]
    for number, pairs in [(0, MEMORY), (3, MEMORY[:1]), (5, MEMORY)]:
        table = KeyCache(model).table(pairs)
        has_word = torch.ones(len(table.words), dtype=torch.bool, device=model.device)
        neighbours = Neighbours(table, torch.ones(len(pairs), 3, device=model.device), has_word, trust=300.0)
        sources[number] = replace(sources[number], neighbours=neighbours)
    sources[2] = replace(sources[2], forced=[8, 9] * 9, lead_in=[7, 6])
    sources[5] = replace(
        sources[5], avoided=[[word] for word in range(3, 12)] + [[word, word] for word in range(12, 31)]
    )
    return sources


def searched(variant, where, settings):
    model = tiny_model(variant, blended=True).to(where)
    model.transformer.freeze()
    with torch.no_grad():
        sources = varied_sources(model)
        encoded = model.encode(Batch([[source.tokens for source in sources]]))
        found = search_rows(model, encoded, History(), dict(enumerate(sources)), settings, retry=False)
    return [hypothesis for own in found.values() for hypothesis in own]


def assert_same(found, expected):
    assert [own.tokens for own in found] == [own.tokens for own in expected]
    for one, other in zip(found, expected, strict=True):
        assert one.log_probs == pytest.approx(other.log_probs, abs=1e-3)
        assert one.attention == pytest.approx(other.attention, abs=1e-4)


LONG = SearchSettings(beam=4, min_length=20, max_length_a=2, max_length_b=2, attention=True)
RECORDED = [
    *((variant, LONG) for variant in [("sentence", {}), ("doct", {}), ("han", {"context_side": "joint"}), ("san", {})]),
    (("sentence", {}), replace(LONG, no_repeat_ngram=3, min_length=1, temperature=0.8)),
    *(
        (("sentence", {}), replace(LONG, strategy=strategy, beam_margin=math.inf))
        for strategy in (Sampling(top_k=9, top_p=0.9), DiverseGroups(2), DiverseSiblings(0.3))
    ),
]


@pytest.mark.parametrize(("variant", "settings"), RECORDED)
def test_a_recorded_step_is_replayed_and_finds_what_the_cpu_does(variant, settings, device, monkeypatch, caplog):
    monkeypatch.setattr("dynfact.decoding.beam._LONGEST_STRETCH", 8)
    replays = stand_in.Graph.replays
    assert_same(searched(variant, device, settings), searched(variant, "cpu", settings))
    assert stand_in.Graph.replays - replays > 16
    assert not caplog.records


def test_a_step_that_cannot_be_recorded_is_taken_eagerly(device, monkeypatch, caplog):
    logits = DocumentModel.logits
    monkeypatch.setattr("dynfact.decoding.beam._LONGEST_STRETCH", 8)
    monkeypatch.setattr(DocumentModel, "logits", lambda model, own: logits(model, own) + 0 * own.sum().item())
    replays = stand_in.Graph.replays
    assert_same(searched(("sentence", {}), device, LONG), searched(("sentence", {}), "cpu", LONG))
    assert stand_in.Graph.replays == replays
    assert ["without CUDA graphs" in record.message for record in caplog.records] == [True]


@pytest.mark.parametrize("variant", [("mcn", {}), ("san", {"context_side": "decoder"})], ids=variant_id)
def test_a_decoder_that_cannot_be_recorded_is_not(variant, device):
    replays, short = stand_in.Graph.replays, replace(LONG, max_length_a=0)
    assert_same(searched(variant, device, short), searched(variant, "cpu", short))
    assert stand_in.Graph.replays == replays


@torch.no_grad()
@pytest.mark.parametrize(("guided", "most"), [(False, 220), (True, 330)], ids=["plain", "memory"])
def test_a_step_launches_nothing_once_it_is_recorded_and_every_fourth_waits(guided, most, device):
    model = tiny_model(blended=True).to(device)
    model.transformer.freeze()
    source = varied_sources(model)[0 if guided else 1]

    def cost(steps):
        search = replace(LONG, beam_margin=math.inf, min_length=steps, max_length_a=0, max_length_b=steps)
        stand_in.waits.clear()
        stand_in.launches.clear()
        search_rows(model, model.encode(Batch([[source.tokens]])), History(), {0: source}, search, retry=False)
        return len(stand_in.waits), len(stand_in.launches)

    (few_waits, few), (waits, many) = cost(4), cost(24)
    assert waits - few_waits == 5
    assert many - few == 5 * 3  # asking whether any hypothesis is alive
    (recorder,) = vars(graphs._recorders).values()
    assert len(recorder._latest.operations) <= most  # for two layers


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
