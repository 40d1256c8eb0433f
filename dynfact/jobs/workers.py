"""The workers of one job under torchrun: sharing out its documents, their messages, and how they all end together."""

import heapq
import json
import logging
import os
import socket
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from queue import Empty, SimpleQueue
from threading import Thread
from typing import TYPE_CHECKING, Any

from dynfact.errors import DynfactError, first_line

if TYPE_CHECKING:  # it brings in torch, which the command's start must not wait for
    from dynfact.jobs.ledger import Ledger

logger = logging.getLogger(__name__)

Message = dict[str, Any]

_PATIENCE = timedelta(minutes=2)  # for the others to arrive, and for one that has fallen silent
_ROUND_SECONDS = 0.05


class _Stopped(DynfactError):
    """The job has failed in another process."""


class Team:
    """One worker's view of the others. Worker 0 leads.

    A collective waits for everyone, and workers finish their documents at different times. So a thread of each swaps
    the waiting messages in rounds, which also shows at once that a worker has died.
    """

    def __init__(self, group: Any, local_rank: int = 0) -> None:
        self.rank, self.size, self.local_rank = group.rank(), group.size(), local_rank
        self._group, self._launcher = group, os.getppid()
        self._inbox: SimpleQueue[Message] = SimpleQueue()
        self._outbox: SimpleQueue[Message] = SimpleQueue()
        self._has_ended = False
        self._exchanger = Thread(target=self._exchange, daemon=True)
        self._exchanger.start()

    def take_gpu(self, device: str) -> None:
        """A device without a number then means this worker's own. If GPUs are too few, workers share them."""
        import torch

        if device in ("auto", "cuda") and torch.cuda.is_available():
            torch.cuda.set_device(self.local_rank % torch.cuda.device_count())

    def send(self, message: Message, rank: int = 0) -> None:
        self._outbox.put({**message, "to": rank})

    def receive(self, wait: bool = False) -> Message | None:
        """None if nothing has arrived or the job is over. Raises if it has failed elsewhere."""
        while not self._has_ended:
            if os.getppid() != self._launcher:  # else a killed torchrun would leave its workers writing
                raise _Stopped("torchrun has ended")
            try:
                message = self._inbox.get(block=wait, timeout=1)
            except Empty:
                if wait:
                    continue
                return None
            if "end" not in message:
                return message
            if message["end"]:
                raise _Stopped(message["end"])
            self._has_ended = True
        return None

    def end(self, error: str = "") -> None:
        """End the job for everyone, unless it has ended."""
        self._outbox.put({"end": error})
        self._exchanger.join()
        self._group = None  # its threads would abort the process if they were still there as Python exits

    def _exchange(self) -> None:
        ends: list[Message] = []
        try:
            while not ends:
                time.sleep(_ROUND_SECONDS)
                messages = _all_gather(self._group, [self._outbox.get() for _ in range(self._outbox.qsize())])
                for message in messages:
                    if message.get("to") == self.rank:
                        self._inbox.put(message)
                ends = [message for message in messages if "end" in message]
        except RuntimeError:
            ends = [{"end": "a worker has died or cannot be reached"}]
        self._inbox.put(ends[0])


def _all_gather(group: Any, own: list[Message]) -> list[Message]:
    """Every worker's messages. They go as JSON, since `all_gather_object` would unpickle what the network sends."""
    import torch

    def gathered(tensor: torch.Tensor) -> list[torch.Tensor]:
        tensors = [torch.empty_like(tensor) for _ in range(group.size())]
        group.allgather([tensors], [tensor]).wait()
        return tensors

    data = json.dumps(own).encode()
    longest = int(max(gathered(torch.tensor([len(data)]))))
    padded = torch.frombuffer(bytearray(data.ljust(longest)), dtype=torch.uint8)
    return [message for tensor in gathered(padded) for message in json.loads(tensor.numpy().tobytes())]


@contextmanager
def joined_team() -> Iterator[Team | None]:
    """None unless torchrun has started this process as one of several."""
    if "TORCHELASTIC_RUN_ID" not in os.environ or os.environ.get("WORLD_SIZE", "1") == "1":
        yield None
        return
    from torch.distributed import PrefixStore, rendezvous

    try:
        store, rank, size = next(rendezvous("env://", timeout=_PATIENCE))
        attempt = PrefixStore(f"dynfact/{os.environ.get('TORCHELASTIC_RESTART_COUNT')}", store)
        team = Team(process_group(attempt, rank, size, _own_address()), int(os.environ["LOCAL_RANK"]))
    except (OSError, RuntimeError) as error:
        raise DynfactError(f"worker {os.environ['RANK']} cannot reach the others: {first_line(error)}") from error
    if rank:
        logging.getLogger("dynfact").setLevel(logging.ERROR)  # the leader gives the same warnings
    with ending_together(team):
        yield team


def process_group(store: Any, rank: int, size: int, address: str | None) -> Any:
    """It listens at the address, or where Gloo chooses. The store, which anyone can read, holds only addresses."""
    from torch.distributed import ProcessGroupGloo

    if address is None:
        return ProcessGroupGloo(store, rank, size, _PATIENCE)
    options = ProcessGroupGloo._Options()  # type: ignore[attr-defined]  # nothing else names an address
    options._devices, options._timeout = [ProcessGroupGloo.create_device(hostname=address)], _PATIENCE
    return ProcessGroupGloo(store, rank, size, options)


def _own_address() -> str | None:
    """Loopback on one node, and else the address on the way to node 0. Gloo would take that of the host's name."""
    if os.environ["LOCAL_WORLD_SIZE"] == os.environ["WORLD_SIZE"]:
        return "127.0.0.1"
    if "GLOO_SOCKET_IFNAME" in os.environ:
        return None
    family, kind, *_, master = socket.getaddrinfo(os.environ["MASTER_ADDR"], 1, type=socket.SOCK_DGRAM)[0]
    with socket.socket(family, kind) as probe:
        probe.connect(master)  # which sends nothing
        return probe.getsockname()[0]


@contextmanager
def ending_together(team: Team) -> Iterator[Team]:
    """An error in one worker's block ends them all. Only the first worker of each node raises it.

    The others end quietly, since torchrun would answer their failure by killing that one before it has said why.
    """
    cause = f"worker {team.rank} was interrupted"
    try:
        yield team
        while team.rank and team.receive(wait=True):  # until the leader has written everything
            pass
        cause = ""
    except Exception as error:
        is_explained = isinstance(error, DynfactError)
        cause = str(error) if is_explained else f"{type(error).__name__}: {first_line(error)}"
        if team.rank == 0:
            raise
        if not is_explained:
            logger.exception("worker %d failed", team.rank)
        cause = cause if isinstance(error, _Stopped) else f"worker {team.rank}: {cause}"
        if team.local_rank == 0:
            raise DynfactError(cause) from error
    finally:
        team.end(cause)


class Leader:
    """`job` is a fingerprint, by which each of the others sees whether it has the same job."""

    def __init__(self, team: Team, ledger: "Ledger", job: dict[str, Any]) -> None:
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
