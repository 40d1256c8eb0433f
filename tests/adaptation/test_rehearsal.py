"""Training through the update."""

import pytest
import torch
from programs import generate, hypotheses, train, weights_of
from toy import changed, random_sentences, snapshot, tiny_model

from dynfact import Denoising, DynfactError
from dynfact.adaptation.denoising.denoiser import Denoiser, rehearsed_logits
from dynfact.adaptation.denoising.reconstruction import Objective
from dynfact.decoding.forcing import forced_logits
from dynfact.models.batch import Batch
from dynfact.models.config import AdapterConfig

SOURCES, TARGETS = random_sentences(6, seed=1, longest=15), random_sentences(6, seed=2)


@pytest.fixture
def model():
    model = tiny_model(("doct", {}), blended=True, adapter=AdapterConfig(1, learnt_rates=True))
    model.adapter.log_rates.data.uniform_(-0.01, 0.01)
    return model


def rehearse(model, settings):
    (((corrupted,),),) = Objective(model, SOURCES, settings, None).copies(1)
    return rehearsed_logits(model, SOURCES, TARGETS, corrupted, settings)


@pytest.mark.parametrize("select", ["gradient", "random"])
def test_a_rehearsal_is_the_real_update_and_leaves_no_trace(model, select):
    settings, before = Denoising(copies=1, dropout=0.0, lr=2.0, select=select), snapshot(model)
    rehearsed = rehearse(model, settings)
    assert not changed(before, snapshot(model))
    assert not torch.allclose(rehearsed, forced_logits(model, Batch([SOURCES]), TARGETS), atol=1e-3)
    adapted = Denoiser(model, settings).learn(SOURCES)[0].applied_to(model)
    torch.testing.assert_close(rehearsed, forced_logits(adapted, Batch([SOURCES]), TARGETS), atol=1e-4, rtol=0)


@pytest.mark.parametrize(("name", "distance"), [("log_rates", 1e-3), ("decoder.final_norm.weight", 3e-2)])
def test_the_gradient_through_the_update_matches_finite_differences(model, name, distance):
    settings, weight = Denoising(dropout=0.0, select="random", share=0.3), model.adapter.get_parameter(name)

    def loss():
        return rehearse(model, settings).log_softmax(-1)[:, 5].sum()

    (gradient,) = torch.autograd.grad(loss(), weight)
    start, step, ends = weight.detach().clone(), distance * gradient / gradient.norm(), []
    for sign in (1, -1):
        weight.data = start + sign * step
        ends.append(loss().item())
    assert (ends[0] - ends[1]) / (2 * distance) == pytest.approx(gradient.norm().item(), rel=0.05)


@pytest.mark.slow
def test_rehearsing_trains_the_adapter_and_its_rates_alone(data, adapter_checkpoint, tmp_path):
    flags = ["--arch=dynfact_doct", f"--pretrained={adapter_checkpoint}", "--freeze-translator", "--learn-adapt-rates"]
    with pytest.raises(DynfactError, match="need --rehearse"):
        train(data, tmp_path, 1, *flags, task="document_denoising")
    for updates in (1, 2):
        checkpoint = train(data, tmp_path, updates, *flags, "--rehearse", "--adapt-lr=0.1", task="document_denoising")
    after = weights_of(checkpoint)
    assert {name.split(".")[1] for name in changed(weights_of(adapter_checkpoint), after)} == {"adapter"}
    assert after["network.adapter.log_rates"].any()
    assert len(hypotheses(generate(data, checkpoint))) == 13
