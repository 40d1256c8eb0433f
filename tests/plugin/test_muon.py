"""`--optimizer muon`."""

import pytest
import torch
from programs import TINY, generate, hypotheses, train, weights_of
from torch import nn
from toy import changed

from dynfact.plugin.muon import Muon, mark_linear_layers

FLAGS = ["--optimizer=muon", "--lr=1e-2", "--weight-decay=0.05", *TINY]


def descend(layer, optimizer):
    generator = torch.Generator().manual_seed(1)
    for _ in range(4):
        for weight in layer.parameters():
            weight.grad = torch.randn(weight.shape, generator=generator)
        optimizer.step()


@pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="this torch has no Muon to compare with")
@pytest.mark.parametrize("shape", [(16, 16), (16, 40), (40, 16)])
def test_a_linear_layer_moves_as_under_torchs_muon_and_its_bias_as_under_adam(shape):
    ours, theirs = nn.Linear(*shape), nn.Linear(*shape)
    for weight in (*ours.parameters(), *theirs.parameters()):
        nn.init.constant_(weight, 0.1)
    mark_linear_layers(ours)
    descend(ours, Muon(ours.parameters(), lr=0.1, weight_decay=0.5))
    descend(theirs, torch.optim.Muon([theirs.weight], lr=0.1, weight_decay=0.5, adjust_lr_fn="match_rms_adamw"))
    descend(theirs, torch.optim.AdamW([theirs.bias], lr=0.1, weight_decay=0.5, betas=(0.9, 0.98)))
    torch.testing.assert_close(ours.bias, theirs.bias)
    assert (ours.weight - theirs.weight).norm() < 0.05 * (theirs.weight - 0.1).norm()  # torch's is in bfloat16


@pytest.mark.slow
def test_it_learns_to_translate(data, corpus, tmp_path):
    found = hypotheses(
        generate(data, train(data, tmp_path, 100, "--arch=dynfact_sentence", *FLAGS), "--gen-subset=test1")
    )
    expected = [line for line in (corpus / "pronouns.de").read_text().splitlines() if line != "<d>"]
    assert sum(ours == theirs for ours, theirs in zip(found[::2], expected[::2], strict=True)) >= 0.95 * 150


@pytest.mark.slow
def test_a_run_resumes_exactly_and_an_update_leaves_the_other_tasks_decoder_alone(data, tmp_path):
    def after(folder, updates):
        return weights_of(
            train(data, tmp_path / folder, updates, "--arch=dynfact_doct", *FLAGS, task="document_denoising")
        )

    third, fourth = after("stopped", 3), after("stopped", 4)
    assert not changed(after("whole", 4), fourth)
    assert any("adapter" in name for name in changed(third, fourth))
    assert not any("transformer.decoder" in name for name in changed(third, fourth))
