"""A chat model's linear layers in 8-bit integers."""

from torch import nn

from dynfact.models.linear import Linear, int8_product


def use_int8(network: nn.Module) -> None:
    for module in network.modules():
        if isinstance(module, Linear):
            module.int8 = int8_product(module.weight, module.bias)
