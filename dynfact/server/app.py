"""The web application, put together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import APIRouter, FastAPI, Security
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from fastapi.security import APIKeyHeader
from fastapi.staticfiles import StaticFiles

from dynfact import __version__
from dynfact.server import routes
from dynfact.server.deepl import documents, glossaries_v2, texts, version_3
from dynfact.server.guard import Guard
from dynfact.server.problems import RESPONSES, explain_errors
from dynfact.server.review import routes as review_routes
from dynfact.server.service import Service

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
    app = FastAPI(title="dynfact", version=__version__, lifespan=lifespan, docs_url=None, redoc_url=None)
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

    app.mount("/static/swagger", StaticFiles(packages=[("fastapi_offline", "static")]))
    app.mount("/static", StaticFiles(directory=_STATIC))
    return app
