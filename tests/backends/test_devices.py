"""What a GPU needs, as far as that can be tried without one."""

import sys

import pytest
import torch
from programs import ROOT, spawn
from toy import best_hypotheses, denoise, random_sentences, tiny_model

from dynfact import Model, Translator
from dynfact.backends import model as loading
from dynfact.decoding.settings import SearchSettings
from dynfact.errors import DynfactError
from dynfact.models.devices import showing_only
from dynfact.models.stacks import Encoder


@pytest.mark.slow
def test_translation_adaptation_and_training_on_a_stand_in_device():
    result = spawn(
        sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/backends/on_stand_in.py", cwd=ROOT
    )
    assert result.returncode == 0, result.stdout[-5000:]


def fit_only(sentences, monkeypatch, kind, method):
    """Returns the sizes that were refused."""
    original, refused = getattr(kind, method), []

    def limited(self, states, *args):
        if len(states.mask) > sentences:
            refused.append(len(states.mask))
            raise torch.OutOfMemoryError
        return original(self, states, *args)

    monkeypatch.setattr(kind, method, limited)
    return refused


@pytest.mark.parametrize("stack", ["encoder", "decoder"])
def test_a_batch_that_does_not_fit_is_halved(stack, monkeypatch):
    model, search = tiny_model(), SearchSettings(beam=2, max_length_a=0, max_length_b=4)
    documents = [[sentence] for sentence in random_sentences(12)]
    expected = [it.tokens for it in best_hypotheses(model, documents, search)]
    limited = type(getattr(model.transformer, stack)), "forward" if stack == "encoder" else "start"
    refused = fit_only(3, monkeypatch, *limited)
    assert [it.tokens for it in best_hypotheses(model, documents, search)] == expected
    assert refused == [12, 6]
    fit_only(0, monkeypatch, *limited)
    with pytest.raises(DynfactError, match="even with a batch of one"):
        best_hypotheses(model, documents, search)


def test_denoising_learns_the_same_from_halved_batches(monkeypatch):
    model, document = tiny_model(adapter=True, piece_sentences=1), random_sentences(6)
    _, expected = denoise(model, document, reports_loss=False, dropout=0.0)
    refused = fit_only(2, monkeypatch, Encoder, "forward")
    _, found = denoise(model, document, reports_loss=False, dropout=0.0)
    assert refused
    torch.testing.assert_close(found.state_dict(), expected.state_dict())


def test_a_gpus_number_counts_among_those_that_are_visible(monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert [showing_only(name) for name in ("cpu", "cuda", "cuda:1")] == [{}, {}, {"CUDA_VISIBLE_DEVICES": "1"}]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,6")
    assert showing_only("cuda:1") == {"CUDA_VISIBLE_DEVICES": "6"}
    with pytest.raises(DynfactError, match="cuda:2"):
        showing_only("cuda:2")


@pytest.mark.parametrize(
    ("device", "capability", "given", "used"),
    [("cuda", 9, "auto", "bf16"), ("cuda", 7, "auto", "fp32"), ("cpu", 9, "auto", "fp32"), ("cuda", 9, "fp32", "fp32")],
)
def test_bf16_is_the_default_on_a_gpu_that_has_it(device, capability, given, used, monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (capability, 0))
    assert loading._resolved(given, torch.device(device)) == used


def test_denoising_keeps_fp32_unless_another_precision_was_asked_for(adapter_checkpoint, monkeypatch):
    monkeypatch.setattr(loading, "_resolved", lambda given, _: "bf16" if given == "auto" else given)
    monkeypatch.setattr(loading, "multiplies_bf16", lambda: False)

    def dtype(model=adapter_checkpoint, **options):
        return next(Translator("en", "de", model=model, **options).resources.backend.network.parameters()).dtype

    assert dtype() == dtype(adapt="denoise", precision="bf16") == torch.bfloat16
    assert dtype(adapt="denoise") == dtype(Model("en", "de", adapter_checkpoint), adapt="denoise") == torch.float32


def test_cudnns_attention_is_left_out_and_the_hosts_setting_stays(monkeypatch):
    seen, attend = [], torch.nn.functional.scaled_dot_product_attention

    def spy(*arguments, **options):
        seen.append(torch.backends.cuda.cudnn_sdp_enabled())
        return attend(*arguments, **options)

    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", spy)
    tiny_model().encode_sentences(random_sentences(2))
    assert seen == [False, False]
    assert torch.backends.cuda.cudnn_sdp_enabled()
