"""int8 follows fp32 in a chat model whose states have a few very large channels, as those of real ones do."""

import platform

import pytest
import torch
from chat_families import FAMILIES, VOCABULARY, save_family

from dynfact import Model
from dynfact.backends.chat.int8 import use_int8
from dynfact.models.linear import Linear
from dynfact.models.products import int8_product

pytestmark = pytest.mark.skipif(platform.machine().lower() not in ("x86_64", "amd64"), reason="int8 needs x86")


@torch.no_grad()
def test_outlying_channels_do_not_drown_the_others(tmp_path, monkeypatch):
    # Balancing by the weights' columns would find channels that are planted like this, and hide the rotation's part.
    monkeypatch.setattr("dynfact.models.products._at_least_usual", lambda sizes, _: torch.ones_like(sizes))
    family = FAMILIES["mistral"]
    config = family.config | {"hidden_size": 128, "intermediate_size": 192, "initializer_range": 0.08}
    original = save_family("mistral", tmp_path, family._replace(config=config))
    for layer in original.model.layers:  # this leaves the exact results as they were
        layer.input_layernorm.weight[[3, 90]] *= 60
        for name in "qkv":
            getattr(layer.self_attn, f"{name}_proj").weight[:, [3, 90]] /= 60
    original.save_pretrained(tmp_path)
    tokens = torch.randint(VOCABULARY, (1, 80), generator=torch.Generator().manual_seed(0))
    expected, network = original(tokens).logits, Model("en", "de", tmp_path, device="cpu", precision="int8").network

    def error():
        return (network(tokens).logits - expected).norm() / expected.norm()

    ours = error()
    for module in network.modules():
        if isinstance(module, Linear):
            module.product = int8_product(module.weight, module.bias)
    assert 0 < ours < error() / 2


@pytest.mark.parametrize("inputs", [7, 48, 192])
@torch.no_grad()
def test_a_layer_of_any_width_is_rounded_and_no_row_depends_on_another(inputs):
    torch.manual_seed(0)
    layer, states = Linear(inputs, 20), torch.randn(2, 3, inputs)
    layer.bias.normal_()
    expected = layer(states)
    use_int8(layer)
    found = layer(states)
    assert 0 < (found - expected).norm() / expected.norm() < 0.03
    torch.testing.assert_close(layer(states[:, -1]), found[:, -1])
