"""Connecting the workers that torchrun has started: each of the others to the first.

torchrun's store only tells them where to meet. They use sockets of their own, and no process group, since a socket
closes at once when its worker dies, and no worker then waits for it.
"""

import json
import os
import secrets
import socket
from datetime import timedelta
from typing import Any

from dynfact.errors import DynfactError, first_line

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
