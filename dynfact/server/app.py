"""The web application, put together."""

import mimetypes
import os
import secrets
import socket
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from copy import deepcopy
from pathlib import Path

import uvicorn
from fastapi import APIRouter, FastAPI, Security
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from fastapi.security import APIKeyHeader
from fastapi.staticfiles import StaticFiles

from dynfact import DynfactError, __version__
from dynfact.server import routes
from dynfact.server.deepl import documents, glossaries_v2, texts, version_3
from dynfact.server.examples import with_examples
from dynfact.server.guard import Guard, is_loopback
from dynfact.server.problems import RESPONSES, explain_errors
from dynfact.server.review import routes as review_routes
from dynfact.server.service import Service
from dynfact.storage import make_private_folder, writing

_STATIC = Path(__file__).parent / "static"
_ROUTERS: list[tuple[str, str, APIRouter]] = [
    ("/api", "Translations and corrections", routes.router),
    ("/api/reviews", "Reviews", review_routes.router),
    *(("/v2", "DeepL's API", module.router) for module in (texts, glossaries_v2, documents)),
    ("/v3", "DeepL's API", version_3.router),
]


def create_app(service: Service, key: str | None = None) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        await run_in_threadpool(service.close)

    # FastAPI's own pages would load their scripts from other sites.
    app = FastAPI(title="dynfact", version=__version__, lifespan=lifespan, openapi_url=None)
    app.state.service = service
    app.add_middleware(Guard, key=key)
    explain_errors(app)
    # The guard checks the key. This only tells the OpenAPI page to ask for it.
    header = APIKeyHeader(name="Authorization", description="DeepL-Auth-Key KEY", auto_error=False)
    for prefix, tag, router in _ROUTERS:
        security = [Security(header)] if key else []
        app.include_router(router, prefix=prefix, tags=[tag], responses=RESPONSES, dependencies=security)

    @app.get("/", include_in_schema=False)
    async def review_page() -> FileResponse:
        return FileResponse(_STATIC / "index.html")

    @app.get("/docs", include_in_schema=False)
    async def openapi_page() -> FileResponse:
        return FileResponse(_STATIC / "docs.html")

    @app.get("/openapi.json", include_in_schema=False)
    def openapi_file() -> dict:
        return with_examples(deepcopy(app.openapi()), service.targets)

    app.mount("/static/swagger", StaticFiles(packages=[("fastapi_offline", "static")]))
    app.mount("/static", StaticFiles(directory=_STATIC))
    return app


# Listening on an address, and serving there until the process is stopped.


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
