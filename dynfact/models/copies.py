"""Light copies of a model, which is how a document gets weights of its own while the loaded model never changes."""

from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, TypeVar

from torch import Tensor, nn

Network = TypeVar("Network", bound=nn.Module)


def light_copy(network: Network, weights: Mapping[str, Tensor] | None = None) -> Network:
    """Make new modules around the same tensors, except that `weights` replace those of the same names.

    It takes milliseconds and next to no memory. Hooks, modes and attributes that are set on the copy are its own.
    A plain list is shared with the original, so modules belong in an `nn.ModuleList`.
    """
    originals = dict(network.named_parameters()) if weights else {}
    new_weights = {id(originals[name]): weight for name, weight in (weights or {}).items() if name in originals}
    return _copied(network, list(network.modules()), new_weights)


def with_weights(network: Network, weights: Mapping[str, Tensor]) -> Network:
    """A light copy for one pass. It is far quicker to make, since it shares the modules that hold none of `weights`."""
    paths = {name[:end] for name in weights for end, letter in enumerate(name) if letter == "."}
    new_weights = {id(attrgetter(name)(network)): weight for name, weight in weights.items()}
    return _copied(network, [network, *map(network.get_submodule, paths)], new_weights)


def _copied(network: Network, modules: list[nn.Module], new_weights: dict[int, Tensor]) -> Network:
    """`new_weights` are by the id of the weight that each replaces."""
    replacements: dict[int, Any] = new_weights | {id(module): object.__new__(type(module)) for module in modules}
    for module in modules:
        copy = replacements[id(module)]
        vars(copy).update(_rewired(vars(module), replacements))
        if vars(module).get("product") and new_weights.keys() & map(id, module.parameters(recurse=False)):
            copy.product = None  # it was made from the old weights
    return replacements[id(network)]


def _rewired(value: Any, replacements: Mapping[int, Any]) -> Any:
    """A module keeps its children, weights and hooks in dictionaries."""
    if type(value) not in (dict, OrderedDict):
        return replacements.get(id(value), value)
    return type(value)([(key, _rewired(item, replacements)) for key, item in value.items()]) if value else type(value)()


@dataclass(frozen=True, eq=False)
class ChangedWeights:
    """One document's values for a few entries of a model's weights."""

    places: Mapping[str, Tensor]
    """By a weight's name, indices into its flattened form."""
    values: Mapping[str, Tensor]

    def applied_to(self, network: Network) -> Network:
        """A light copy with these values. It holds each changed tensor whole, so it is not kept for long."""
        weights = {
            name: weight.detach().flatten().index_copy(0, self.places[name], self.values[name]).view_as(weight)
            for name, weight in network.named_parameters()
            if name in self.places
        }
        return light_copy(network, weights)
