"""The first of several workers. It shares out the documents, and gathers what the others make of them."""

import heapq
import logging
from collections.abc import Mapping
from typing import Any

from dynfact.jobs.ledger import Ledger
from dynfact.jobs.workers import Team

logger = logging.getLogger(__name__)


class Leader:
    """`job` is a fingerprint, by which each of the others sees whether it has the same job."""

    def __init__(self, team: Team, ledger: Ledger, job: dict[str, Any]) -> None:
        self._team, self._ledger, self._job = team, ledger, job

    def share_out(self, sizes: Mapping[int, int]) -> list[int]:
        """Returns the leader's own share."""
        shares = shares_by_size(sizes, self._team.size)
        for rank, share in enumerate(shares[1:], start=1):
            self._team.send({"job": self._job, "share": share, "earlier": self._ledger.beginnings(share)}, rank)
        counts = ", ".join(str(len(share)) for share in shares)
        logger.info("%d workers share the documents: %s", len(shares), counts)
        return shares[0]

    def gather(self, wait: bool = False) -> float:
        """Enter what the others have sent in the ledger. Returns how many more characters they have done."""
        characters = 0.0
        while message := self._team.receive(wait):
            wait = False
            if "entry" in message:
                self._ledger.add(message["entry"])
            characters += message.get("characters", 0)
        return characters


def shares_by_size(sizes: Mapping[int, int], workers: int) -> list[list[int]]:
    """From the largest document down, each goes to the worker that has least. A share keeps the input's order."""
    shares: list[list[int]] = [[] for _ in range(workers)]
    loads = [(0, rank) for rank in range(workers)]
    for number in sorted(sizes, key=lambda number: -sizes[number]):
        load, rank = loads[0]
        shares[rank].append(number)
        heapq.heapreplace(loads, (load + sizes[number], rank))
    return list(map(sorted, shares))
