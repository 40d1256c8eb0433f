"""The workers of one job under torchrun: their messages, and how they all end together."""

import json
import logging
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

from dynfact.errors import DynfactError, first_line
from dynfact.jobs.connections import connect

logger = logging.getLogger(__name__)

Message = dict[str, Any]


class _Stopped(DynfactError):
    """The job has failed in another process."""


class Team:
    """One worker's view of the others. Worker 0 leads, and the others talk only to it."""

    def __init__(self, rank: int, size: int, sockets: dict[int, socket.socket], local_rank: int = 0) -> None:
        self.rank, self.size, self.local_rank = rank, size, local_rank
        self._sockets, self._launcher = sockets, os.getppid()
        self._inbox: SimpleQueue[Message] = SimpleQueue()
        self._has_ended = False
        self._readers = [Thread(target=self._read, args=[other], daemon=True) for other in sockets]
        for reader in self._readers:
            reader.start()

    def take_gpu(self, device: str) -> None:
        """A device without a number then means this worker's own. If GPUs are too few, workers share them."""
        import torch

        if device in ("auto", "cuda") and torch.cuda.is_available():
            torch.cuda.set_device(self.local_rank % torch.cuda.device_count())

    def send(self, message: Message, rank: int = 0) -> None:
        with suppress(OSError):  # `receive` tells of a lost worker, and of anything that it said first
            self._sockets[rank].sendall(json.dumps(message).encode() + b"\n")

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
            if "error" in message:
                raise _Stopped(message["error"])
            if "ended" not in message:
                return message
            self._has_ended = True
        return None

    def _read(self, rank: int) -> None:
        with suppress(OSError, ValueError), self._sockets[rank].makefile("rb") as lines:
            for line in lines:
                self._inbox.put(json.loads(line))
        self._inbox.put({"error": f"worker {rank} has died or cannot be reached"})

    def end(self, error: str | None = None) -> None:
        """The leader tells the others how the job ended. They wait for that, and raise if it failed."""
        if self.rank == 0:
            for rank in self._sockets:
                self.send({"error": error} if error else {"ended": True}, rank)
            return
        if error:
            self.send({"error": f"worker {self.rank}: {error}"})
        while not self._has_ended:
            self.receive(wait=True)

    def close(self) -> None:
        for connection in self._sockets.values():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        for reader in self._readers:
            reader.join()
        for connection in self._sockets.values():
            connection.close()


@contextmanager
def joined_team() -> Iterator[Team | None]:
    """None unless torchrun has started this process as one of several."""
    size = int(os.environ.get("WORLD_SIZE", "1")) if "TORCHELASTIC_RUN_ID" in os.environ else 1
    if size == 1:
        yield None
        return
    rank = int(os.environ["RANK"])
    if rank:
        logging.getLogger("dynfact").setLevel(logging.ERROR)  # the leader gives the same warnings
    with ending_together(Team(rank, size, connect(rank, size), int(os.environ["LOCAL_RANK"]))) as team:
        yield team


@contextmanager
def ending_together(team: Team) -> Iterator[Team]:
    """An error in one worker's block ends them all. Only the first worker of each node raises it.

    The others end quietly, since torchrun would answer their failure by killing that one before it has said why.
    """
    try:
        try:
            yield team
        except Exception as error:
            if team.rank == 0:
                team.end(_explained(error))
            if team.rank == 0 or isinstance(error, _Stopped):
                raise
            if not isinstance(error, DynfactError):
                logger.exception("worker %d failed", team.rank)
            team.end(_explained(error))
        else:
            team.end()
    except _Stopped:
        if team.local_rank == 0:
            raise
    finally:
        team.close()


def _explained(error: Exception) -> str:
    return str(error) if isinstance(error, DynfactError) else f"{type(error).__name__}: {first_line(error)}"
