"""`--optimizer muon` (Jordan et al. 2024): orthogonal updates for the linear layers, and Adam for the rest."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from typing import Any

import torch
from fairseq.optim import LegacyFairseqOptimizer, register_optimizer
from torch import Tensor, nn

NAME = "muon"

_MOMENTUM = 0.95
_ADAM_BETAS = (0.9, 0.98)
_ADAM_STEP_SIZE = 0.2  # the usual root mean square of Adam's update, so that one rate suits both (Liu et al. 2025)
_POLYNOMIAL = (3.4445, -4.7750, 2.0315)  # five rounds of it take every singular value to about 1
_ROUNDS = 5


def mark_linear_layers(network: nn.Module) -> None:
    """An optimiser sees no names. `param_group` is the one mark that fairseq's fp32 copies keep."""
    for module in network.modules():
        if isinstance(module, nn.Linear):
            vars(module.weight)["param_group"] = NAME


def _orthogonalised(matrix: Tensor) -> Tensor:
    """About U·Vᵀ of the matrix's singular value decomposition, by Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    linear, cubic, quintic = _POLYNOMIAL
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(_ROUNDS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix


class Muon(torch.optim.Optimizer):
    """A weight whose gradient is all zero took no part in the batch, and stays as it is."""

    def __init__(self, weights: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(weights, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is None or not weight.grad.any():
                    continue
                is_linear = getattr(weight, "param_group", None) == NAME
                update = (_muon_update if is_linear else _adam_update)(weight.grad.float(), self.state[weight])
                weight.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update, alpha=group["lr"])


def _muon_update(gradient: Tensor, state: dict[str, Any]) -> Tensor:
    if not state:
        state["mean"] = torch.zeros_like(gradient)
    ahead = gradient.lerp(state["mean"].lerp_(gradient, 1 - _MOMENTUM), _MOMENTUM)
    return _orthogonalised(ahead) * (_ADAM_STEP_SIZE * max(gradient.shape) ** 0.5)


def _adam_update(gradient: Tensor, state: dict[str, Any]) -> Tensor:
    if not state:
        state.update(step=0, mean=torch.zeros_like(gradient), square=torch.zeros_like(gradient))
    state["step"] += 1
    first, second = _ADAM_BETAS
    mean = state["mean"].lerp_(gradient, 1 - first) / (1 - first ** state["step"])
    square = state["square"].lerp_(gradient.square(), 1 - second) / (1 - second ** state["step"])
    return mean.div_(square.sqrt_().add_(1e-8))


@register_optimizer(NAME)
class FairseqMuon(LegacyFairseqOptimizer):
    def __init__(self, args: Namespace, params: Iterable[Tensor]) -> None:
        super().__init__(args)
        self._optimizer = Muon(params, **self.optimizer_config)

    @staticmethod
    def add_args(parser: ArgumentParser) -> None:
        parser.add_argument("--weight-decay", type=float, default=0.0, metavar="WD", help="decoupled; default: 0")

    @property
    def optimizer_config(self) -> dict[str, float]:
        return {"lr": self.args.lr[0], "weight_decay": self.args.weight_decay}
