"""Documents that share their passes, as on a GPU, learn and are encoded as each is alone."""

import gc
import sys
import weakref
from dataclasses import replace

import pytest
import torch
from programs import ROOT, spawn
from toy import VARIANTS, random_sentences, tiny_model, variant_id

from dynfact import Denoising
from dynfact.adaptation.denoising import passes
from dynfact.adaptation.denoising.denoiser import Denoiser
from dynfact.decoding.sources import as_sources, encode_sources
from dynfact.models.config import AdapterConfig
from dynfact.models.context.base import build_model
from dynfact.models.stacks import Encoder

DOCUMENTS = [random_sentences(size, seed=size, longest=12) for size in (5, 0, 1, 3)]
ONE_OF_EACH = list({name: (name, options) for name, options in reversed(VARIANTS)}.values())
STACKED = [own for own in ONE_OF_EACH if own[0] in ("sentence", "concat", "doct")]


@pytest.fixture
def as_on_a_gpu(monkeypatch):
    """Call it to switch."""

    def switch():
        for module in ("models.context.stacked", "adaptation.denoising.denoiser"):
            monkeypatch.setattr(f"dynfact.{module}.is_limited_by_launches", lambda device: True)

    return switch


def assert_same(found, expected, model):
    for (changes, report), (wanted, wanted_report) in zip(found, expected, strict=True):
        if wanted is None:
            assert (changes, report) == (None, None)
            continue
        assert report.weights_changed
        torch.testing.assert_close(changes.applied_to(model).state_dict(), wanted.applied_to(model).state_dict())
        losses = [(own.loss_before, own.loss_after) for own in (report, wanted_report)]
        assert losses[0] == pytest.approx(losses[1], rel=1e-4)


def check(model, as_on_a_gpu, **settings):
    denoiser = Denoiser(model, Denoising(**{"copies": 2, "lr": 0.3, "share": 0.05} | settings))
    alone = list(map(denoiser.learn, DOCUMENTS))
    as_on_a_gpu()
    assert_same(denoiser.learn_each(DOCUMENTS), alone, model)


@pytest.mark.parametrize("select", ["gradient", "random"])
@pytest.mark.parametrize("variant", ONE_OF_EACH, ids=variant_id)
def test_every_architecture_learns_together_what_it_learns_alone(variant, select, as_on_a_gpu):
    check(tiny_model(variant, blended=True, adapter=True, piece_sentences=2), as_on_a_gpu, select=select)


@pytest.mark.parametrize("blended", [False, True], ids=["scratch", "blended"])
@pytest.mark.parametrize("variant", STACKED, ids=variant_id)
def test_every_weight_of_the_encoders_can_be_stacked(variant, blended, as_on_a_gpu):
    check(tiny_model(variant, blended, adapter=True), as_on_a_gpu, share=1.0, layers=0)


def test_learnt_positions_and_the_norm_of_embeddings_can_be_stacked(as_on_a_gpu):
    model = tiny_model(adapter=True)
    sizes = model.config.transformer
    sizes = replace(sizes, encoder=replace(sizes.encoder, positions="learned"), embedding_norm=True, gated_ffn=True)
    model = build_model(replace(model.config, transformer=sizes), model.vocabulary).eval()
    check(model, as_on_a_gpu, share=1.0, layers=0)


@pytest.mark.parametrize(
    "settings",
    [{"modules": "norm.weight,contract.bias"}, {"clip": 0.01}, {"task": "masked"}, {"task": "translation"}],
    ids=str,
)
def test_other_settings(settings, as_on_a_gpu, monkeypatch):
    monkeypatch.setattr("dynfact.decoding.rows.find_faults", lambda *_: [])
    check(tiny_model(("doct", {}), adapter=True), as_on_a_gpu, **settings)


def test_an_unshared_encoder_and_learnt_rates(as_on_a_gpu):
    model = tiny_model(("doct", {}), adapter=AdapterConfig(1, "context", learnt_rates=True))
    model.adapter.log_rates.data.uniform_(-0.01, 0.01)
    check(model, as_on_a_gpu)


def test_long_documents_are_spread_over_passes_and_stacks(as_on_a_gpu, monkeypatch):
    monkeypatch.setattr("dynfact.adaptation.denoising.reconstruction.PIECE_TOKENS", 24)
    monkeypatch.setattr("dynfact.adaptation.denoising.denoiser.documents_in_a_stack", lambda weights: 2)
    check(tiny_model(blended=True, adapter=True), as_on_a_gpu)


def test_a_stack_that_does_not_fit_is_halved(as_on_a_gpu, monkeypatch):
    forward, refused = Encoder.forward, []

    def limited(self, states, *args):
        if len(states.mask) > 5:
            refused.append(len(states.mask))
            raise torch.OutOfMemoryError
        return forward(self, states, *args)

    monkeypatch.setattr(Encoder, "forward", limited)
    check(tiny_model(adapter=True), as_on_a_gpu)
    assert refused


def test_a_part_whose_gradient_overflows_is_tried_again_alone(as_on_a_gpu, monkeypatch):
    model, losses, seen = tiny_model(adapter=True).half(), passes.Losses.__call__, []

    def overflowing(self, parts, weights):
        seen.append([part.document for part in parts])
        return losses(self, parts, weights) * torch.tensor([3e6 if part.document == 1 else 1.0 for part in parts])

    as_on_a_gpu()
    denoiser = Denoiser(model, Denoising(copies=1, lr=0.3, clip=0.1), reports_loss=False)
    expected = denoiser.learn_each(DOCUMENTS)
    monkeypatch.setattr(passes.Losses, "__call__", overflowing)
    for (found, _), (wanted, _) in zip(denoiser.learn_each(DOCUMENTS), expected, strict=True):
        if wanted:
            torch.testing.assert_close(found.values, wanted.values, atol=1e-3, rtol=0)
    assert seen[:2] == [[0, 1, 2], [1]]


@pytest.mark.parametrize("architecture", ["doct", "han"])
def test_the_stacks_are_freed_without_waiting_for_the_garbage_collector(architecture, as_on_a_gpu, monkeypatch):
    losses, stacks = passes.Losses.__call__, []

    def noting(self, parts, weights):
        stacks.extend(map(weakref.ref, weights.values()))
        return losses(self, parts, weights)

    monkeypatch.setattr(passes.Losses, "__call__", noting)
    as_on_a_gpu()
    gc.disable()
    try:
        Denoiser(tiny_model((architecture, {}), blended=True, adapter=True), Denoising(copies=2)).learn_each(DOCUMENTS)
        assert {stack() is None for stack in stacks} == {True}
    finally:
        gc.enable()


def test_dropout_has_its_rate_and_differs_between_tokens_layers_and_seeds():
    noise, states, masks = passes._Noise(0.2, seed=1), torch.ones(200, 64), []
    for seed in (5, 6):
        noise.start([seed])
        masks += [noise.mask(None, states) for _ in range(3)]
    rows = torch.cat(masks)
    assert rows.unique().tolist() == [0, 1.25]
    assert rows.mean().item() == pytest.approx(1, abs=0.01)
    assert len(rows.unique(dim=0)) == len(rows)


@pytest.mark.parametrize("variant", STACKED, ids=variant_id)
def test_the_search_encodes_adapted_and_plain_documents_in_one_pass(variant, as_on_a_gpu):
    model, documents = tiny_model(variant, blended=True, adapter=True), [own for own in DOCUMENTS if own]
    settings = [Denoising(copies=1, lr=2.0, layers=0, share=0.5), Denoising(copies=1, lr=2.0)]
    first, last = (Denoiser(model, own).learn(documents[0])[0] for own in settings)
    pieces, sizes = list(map(as_sources, documents, [first, None, last])), []
    model.transformer.encoder.register_forward_hook(lambda module, inputs, output: sizes.append(len(output.mask)))

    @torch.no_grad()
    def states():
        encoded = encode_sources(model, pieces, None, 1000)
        return model.source_states(encoded, encoded.batch.rows[::-1], None).values, encoded.context

    apart = states()
    as_on_a_gpu()
    torch.testing.assert_close(states(), apart)
    assert sizes == [5, 1, 3, 9]


@pytest.mark.slow
def test_launches_and_waits_on_a_stand_in_device():
    result = spawn(
        sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/adaptation/on_stand_in.py", cwd=ROOT
    )
    assert result.returncode == 0, result.stdout[-5000:]
