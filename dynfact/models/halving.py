"""Going on with smaller batches when a device runs out of memory."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import torch

from dynfact.errors import DynfactError

logger = logging.getLogger(__name__)

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_batches_that_fit(
    work: Callable[[Sequence[Item]], Result], batches: Iterable[Sequence[Item]]
) -> Iterator[tuple[Sequence[Item], Result]]:
    """Each batch with what `work` gives for it. After one has not fitted, the rest have at most half its size."""
    most = None
    for batch in batches:
        while batch:
            part = batch[:most]
            try:
                result = work(part)
            except torch.OutOfMemoryError as error:
                if len(part) == 1:
                    raise DynfactError(
                        "the device runs out of memory even with a batch of one: try --precision bf16 or --device cpu"
                    ) from error
                most = len(part) // 2
                logger.warning("out of memory: going on with batches of %d", most)
                continue
            batch = batch[len(part) :]
            yield part, result
