"""Listening on an address, and serving there until the process is stopped."""

import mimetypes
import os
import secrets
import socket
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from dynfact import DynfactError
from dynfact.server.guard import is_loopback
from dynfact.storage import make_private_folder, writing


def own_key(folder: Path) -> str:
    """It is kept, so that clients go on working after a restart."""
    path = folder / "key"
    with writing(path):
        make_private_folder(folder)
        if not path.exists():
            with tempfile.NamedTemporaryFile("w", dir=folder) as new, suppress(FileExistsError):
                print(secrets.token_hex(24), file=new, flush=True)
                os.link(new.name, path)  # of two servers that start at once, the first one's holds
        if not (key := path.read_text(encoding="ascii", errors="replace").strip()):
            raise DynfactError(f"{path} is empty: remove it, and the server makes a new key")
        return key


def listen(host: str, port: int, key: str | None) -> socket.socket:
    if not (key or is_loopback(host)):
        raise DynfactError(f"--host {host} lets other machines in, so it cannot go with --no-key")
    if key is not None and not (key and key.isascii() and key.isprintable() and " " not in key):
        raise DynfactError("the key is sent in a header, so it must be ASCII without spaces, and not empty")
    if not 0 <= port < 2**16:
        raise DynfactError(f"--port must be from 0 to 65535, not {port}")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "there is no such address"
        raise DynfactError(f"cannot listen on {host}, port {port}: {cause}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer's body waits 40 ms for an ACK
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def serve(app: FastAPI, listener: socket.socket) -> None:
    # A search gives up Python's lock thousands of times, and each time would wait this long for a thread that reads
    # a large file.
    sys.setswitchinterval(0.0002)
    mimetypes.add_type("text/javascript", ".js")  # Windows may say otherwise, and a browser then refuses the page's
    # There is no log of requests, since an address may hold a text or a key.
    config = uvicorn.Config(app, log_level="warning", access_log=False, ws="none", timeout_graceful_shutdown=2)
    uvicorn.Server(config).run([listener])
