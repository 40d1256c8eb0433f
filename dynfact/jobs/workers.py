"""The workers of one job under torchrun: their messages, and how they all end together."""

import json
import logging
import os
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

from dynfact.errors import DynfactError, first_line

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


# Connecting the workers that torchrun has started: each of the others to the first. torchrun's store only tells them
# where to meet. They use sockets of their own, and no process group, since a socket closes at once when its worker
# dies, and no worker then waits for it.

_MEETING_SECONDS = 120
_KEY = "dynfact/leader"
_GREETING_BYTES = 42
# A node that falls silent is given up after two minutes. Not every system has all of these.
_TCP_OPTIONS = {"TCP_KEEPIDLE": 60, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 6, "TCP_USER_TIMEOUT": 120_000}


def connect(rank: int, size: int) -> dict[int, socket.socket]:
    """By the rank of the worker at the other end."""
    from torch.distributed import rendezvous

    try:
        store, _, _ = next(rendezvous("env://", timeout=timedelta(seconds=_MEETING_SECONDS)))
        sockets = _accept_others(store, size) if rank == 0 else {0: _call_leader(store, rank)}
    except (OSError, RuntimeError) as error:
        raise DynfactError(f"worker {rank} cannot reach the other workers: {first_line(error)}") from error
    for connection in sockets.values():
        connection.settimeout(None)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name in _TCP_OPTIONS.keys() & vars(socket):
            connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), _TCP_OPTIONS[name])
    return sockets


def _accept_others(store: Any, size: int) -> dict[int, socket.socket]:
    sockets: dict[int, socket.socket] = {}
    password = secrets.token_hex(16)
    ranks = {_greeting(password, rank): rank for rank in range(1, size)}
    with _listen() as server:
        server.settimeout(_MEETING_SECONDS)
        store.set(_KEY, json.dumps([server.getsockname()[1], password]))
        try:
            while len(sockets) < len(ranks):
                connection, _ = server.accept()
                if rank := ranks.get(_read_greeting(connection)):
                    sockets[rank] = connection
                else:
                    connection.close()
        finally:
            store.delete_key(_KEY)  # the store may outlive this attempt, if torchrun restarts the workers
    return sockets


def _call_leader(store: Any, rank: int) -> socket.socket:
    port, password = json.loads(store.get(_KEY))
    host = "127.0.0.1" if _is_one_node() else os.environ["MASTER_ADDR"]
    connection = socket.create_connection((host, port), _MEETING_SECONDS)
    connection.sendall(_greeting(password, rank))
    return connection


def _listen() -> socket.socket:
    if _is_one_node():
        return socket.create_server(("127.0.0.1", 0))
    if socket.has_dualstack_ipv6():
        return socket.create_server(("", 0), family=socket.AF_INET6, dualstack_ipv6=True)
    return socket.create_server(("", 0))


def _is_one_node() -> bool:
    return os.environ["LOCAL_WORLD_SIZE"] == os.environ["WORLD_SIZE"]


def _greeting(password: str, rank: int) -> bytes:
    return f"{password} {rank}".encode().ljust(_GREETING_BYTES)


def _read_greeting(connection: socket.socket) -> bytes:
    """Whatever else calls at the port, such as a network's health check, says nothing in time."""
    connection.settimeout(10)
    try:
        return connection.recv(_GREETING_BYTES)
    except OSError:
        return b""
