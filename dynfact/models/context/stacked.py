"""Encoding several documents in one pass, each with weights of its own, since a GPU's time goes into launching.

A *stacked* weight has a first dimension more than the model's: one for each document. The layers that have none are
shared as they are.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate, chain, groupby, pairwise
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor, nn

from dynfact.models.batch import Tokens, pack
from dynfact.models.context.base import DocumentModel
from dynfact.models.context.blocks import Entry
from dynfact.models.copies import ChangedWeights, light_copy
from dynfact.models.devices import in_batches_that_fit
from dynfact.models.layers import Norm
from dynfact.models.linear import Linear
from dynfact.models.ragged import Ragged, send
from dynfact.models.stacks import Encoder

_STACKED_WEIGHTS = 2**27  # of all documents together; learning takes about six times their memory
_RUN_TOKENS = 2048
_READS_CONTEXT = re.compile(r"encoder_context\.(encoder|layers\.\d+\.attention\.[kv]_proj)")  # in DocT

# The modules that can take stacks, by the start of their names. Each layer in them reads the tokens of an `Encoder`,
# so it is known whose they are. Where that is only the sentence encoder, `encode` runs it first and on its own.
_EVERYTHING, _SENTENCE_ENCODER = "", "transformer.encoder"
_STACKABLE = dict.fromkeys(["sentence", "concat", "doct"], _EVERYTHING)
_STACKABLE |= dict.fromkeys(["han", "san", "gcnmt"], _SENTENCE_ENCODER)


def can_stack(model: DocumentModel, wholly: bool = True) -> bool:
    """A processor gains nothing by it: one document's tokens keep its products busy."""
    part = _STACKABLE.get(model.config.architecture)
    return is_limited_by_launches(model.device) and (part == _EVERYTHING if wholly else part is not None)


def is_limited_by_launches(device: torch.device) -> bool:
    return device.type != "cpu"


def documents_in_a_stack(weights: int) -> int:
    """How many documents may each have so many weights of their own at once."""
    return max(1, _STACKED_WEIGHTS // weights)


class Owners:
    """Which document each of the tokens belongs to that some layers are reading. A document's are consecutive."""

    rows: Sequence[int]
    """How many sentences each document has."""
    sizes: Sequence[int]
    """How many tokens each has."""
    _layout: Ragged

    def assign(self, rows: Sequence[int], lengths: Sequence[int], device: torch.device) -> None:
        """`lengths` are those of all the sentences."""
        self.rows, self.sizes = rows, [sum(lengths[low:high]) for low, high in pairwise(accumulate(rows, initial=0))]
        self._layout = Ragged.of_lengths(torch.empty(0, device=device), self.sizes)

    def by_document(self, values: Tensor) -> Tensor:
        """From tokens × ... to documents × tokens × ..., padded with zeros."""
        return self._layout.like(values).padded()

    def by_token(self, padded: Tensor) -> Tensor:
        """The inverse of `by_document`. A second dimension of one is spread over each document's tokens."""
        return self._layout.pack(padded.expand(*self._layout.mask.shape, *padded.shape[2:]))


class StackedModel:
    """A light copy of a model that `can_stack`, which takes stacks for those of the weights `names` that it can."""

    def __init__(self, model: DocumentModel, names: Collection[str]) -> None:
        self.model = light_copy(model)
        self.part = _STACKABLE[model.config.architecture]
        """What the names of the modules that take stacks begin with."""
        names = [name for name in names if name.startswith(self.part)]
        self._shared = {name: weight.detach() for name, weight in model.named_parameters() if name in names}
        self._sentences, self._context = Owners(), Owners()
        # The modules share these and not `self`, or a cycle would keep the stacks until garbage is collected.
        self._rows: list[int] = []
        self._weights: dict[str, Tensor] = {}
        for path, module in self.model.named_modules():
            if isinstance(module, Encoder) and path.startswith(self.part):
                module.register_forward_pre_hook(partial(_note_owners, self.owners(path), self._rows))
        for path in dict.fromkeys(name.rpartition(".")[0].removesuffix(".table") for name in names):
            module, stack = self.model.get_submodule(path), partial(_stack_of, self._weights, path)
            if isinstance(module, Entry):
                module.register_forward_pre_hook(partial(_spread_alpha, self.owners(path), stack))
            else:
                kind = _Linear if isinstance(module, Linear) else _Norm if isinstance(module, Norm) else _Positions
                self.model.set_submodule(path, kind(module, self.owners(path), stack))

    @property
    def most_documents(self) -> int:
        return documents_in_a_stack(sum(weight.numel() for weight in self._shared.values()))

    def stack(self, changes: Sequence[ChangedWeights | None]) -> dict[str, Tensor]:
        """The stacks of these documents' weights."""
        stacks = {}
        for name, weight in self._shared.items():
            stacks[name] = weight.expand(len(changes), *weight.shape)
            if having := {number: own for number, own in enumerate(changes) if own and name in own.places}:
                places = torch.cat([own.places[name] for own in having.values()])
                starts = send([number * weight.numel() for number in having], weight.device)
                counts = send([len(own.places[name]) for own in having.values()], weight.device)
                places += starts.repeat_interleave(counts, output_size=len(places))
                stacks[name] = stacks[name].clone(memory_format=torch.contiguous_format)
                stacks[name].view(-1).index_copy_(0, places, torch.cat([own.values[name] for own in having.values()]))
        return stacks

    def using(self, weights: Mapping[str, Tensor], rows: Sequence[int]) -> DocumentModel:
        """The copy, to encode one batch in which the documents have so many `rows`, one after another."""
        self._rows[:] = rows
        self._weights.update(weights)
        return self.model

    def owners(self, path: str) -> Owners:
        """Of the tokens that this module of the encoders reads."""
        return self._context if _READS_CONTEXT.match(path) else self._sentences


def _note_owners(owners: Owners, rows: Sequence[int], _: nn.Module, inputs: tuple[Ragged, ...]) -> None:
    owners.assign(rows, inputs[0].lengths(), inputs[0].mask.device)


def _stack_of(stacks: Mapping[str, Tensor], path: str, name: str, shared: Tensor | None) -> Any:
    """A weight that no document changes is a stack of one. One that the module lacks is None."""
    return stacks.get(f"{path}.{name}", None if shared is None else shared[None])


class Item(NamedTuple):
    """Sentences of one document that are encoded together."""

    changes: ChangedWeights | None
    sentences: Sequence[Tokens]

    @property
    def size(self) -> int:
        return sum(len(sentence) + 1 for sentence in self.sentences)


Result = TypeVar("Result")


def encode_with_changes(
    model: DocumentModel,
    items: Sequence[Item],
    encode: Callable[[DocumentModel, list[Sequence[Tokens]]], Result],
    tokens_at_once: float,
) -> Iterator[Result]:
    """For each batch of consecutive items, what `encode` gives for a model with their weights and their sentences."""

    def alike(encoder: DocumentModel, some: Sequence[Item]) -> Result:
        return encode(encoder, [item.sentences for item in some])

    def mixed(stacked: StackedModel, some: Sequence[Item]) -> Result:
        runs = _runs(some, _RUN_TOKENS)
        rows = [sum(len(item.sentences) for item in run) for run in runs]
        return alike(stacked.using(stacked.stack([run[0].changes for run in runs]), rows), some)

    changed = [changes for changes in dict.fromkeys(item.changes for item in items) if changes]
    if len(changed) > 1 and can_stack(model):
        stacked = StackedModel(model, dict.fromkeys(name for changes in changed for name in changes.places))
        runs = _runs(items, _RUN_TOKENS)  # a stack pads them all to the longest
        cuts = pack([sum(item.size for item in run) for run in runs], tokens_at_once, stacked.most_documents)
        batches = (list(chain(*runs[cut.start : cut.stop])) for cut in cuts)
        yield from (result for _, result in in_batches_that_fit(partial(mixed, stacked), batches))
        return
    for changes, group in groupby(items, key=lambda item: item.changes):
        work = partial(alike, changes.applied_to(model) if changes else model)
        yield from (result for _, result in in_batches_that_fit(work, _runs(list(group), tokens_at_once)))


def _runs(items: Sequence[Item], most_tokens: float) -> list[list[Item]]:
    """Consecutive items that have the same weights."""
    groups = [list(group) for _, group in groupby(items, key=lambda item: item.changes)]
    return [own[run.start : run.stop] for own in groups for run in pack([item.size for item in own], most_tokens)]


# What takes the place of a module whose weights are stacked.

_Stack = Callable[[str, Tensor | None], Any]


class _Stacked(nn.Module):
    def __init__(self, shared: Any, owners: Owners, stack: _Stack) -> None:
        super().__init__()
        self.shared, self.owners, self.stack = shared, owners, stack

    def weight_and_bias(self) -> tuple[Tensor, Tensor | None]:
        return self.stack("weight", self.shared.weight), self.stack("bias", self.shared.bias)


class _Linear(_Stacked):
    def forward(self, input: Tensor) -> Tensor:
        weight, bias = self.weight_and_bias()
        output = self.owners.by_document(input) @ weight.mT
        return self.owners.by_token(output if bias is None else output + bias[:, None])


class _Norm(_Stacked):
    def __init__(self, shared: Any, owners: Owners, stack: _Stack) -> None:
        super().__init__(shared, owners, stack)
        ones = torch.ones_like(shared.weight, dtype=torch.float32)
        self.plain = light_copy(shared, {"weight": ones, "bias": torch.zeros_like(ones)})

    def forward(self, states: Tensor) -> Tensor:
        weight, bias = self.weight_and_bias()
        output = self.owners.by_document(self.plain(states)) * weight[:, None]
        return self.owners.by_token((output if bias is None else output + bias[:, None]).to(weight.dtype))


class _Positions(_Stacked):
    """A table is read once in a pass, so here the documents take turns."""

    def add_to(self, vectors: Tensor, positions: Tensor) -> Tensor:
        parts = zip(self._copies(), vectors.split(self.owners.sizes), positions.split(self.owners.sizes), strict=True)
        return torch.cat([own.add_to(*inputs) for own, *inputs in parts])

    def add_to_bias(self, bias: Tensor, behind: Tensor) -> Tensor:
        parts = zip(self._copies(), bias.split(self.owners.rows), strict=True)
        return torch.cat([own.add_to_bias(part, behind) for own, part in parts])

    def _copies(self) -> Iterator[Any]:
        tables = self.stack("table.weight", None)
        return (light_copy(self.shared, {"table.weight": table}) for table in tables)


def _spread_alpha(owners: Owners, stack: _Stack, entry: Entry, _: object) -> None:
    entry._parameters["alpha"] = owners.by_token(stack("alpha", None)[:, None])  # type: ignore[assignment]
