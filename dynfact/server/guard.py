"""What every request must pass before a route sees it: where it comes from, its key, and its size."""

import asyncio
import ipaddress
import re
from collections import Counter
from hmac import compare_digest
from urllib.parse import parse_qs

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dynfact.server import limits
from dynfact.server.problems import refusal

_UPLOAD = re.compile(r"POST /(v2/document|v2/glossaries|api/reviews)|(POST|PUT|PATCH) /v3/glossaries.*")
_PAGES = ("/", "/docs", "/openapi.json")  # they hold nothing of a user's, and the first asks for the key
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    def __init__(self, app: ASGIApp, key: str | None) -> None:
        self._app, self._key = app, key
        self._under_way: Counter[bool] = Counter()  # by whether they are uploads

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        is_upload = bool(_UPLOAD.fullmatch(f"{scope['method']} {scope['path']}"))
        self._under_way[is_upload] += 1
        try:
            waiting = [{"type": "http.request", "body": await self._admit(Request(scope, receive), is_upload)}]

            async def receive_again() -> Message:
                return waiting.pop() if waiting else await receive()

            await self._app(scope, receive_again, send_with_headers)
        except HTTPException as error:
            await refusal(error.status_code, error.detail, error.headers)(scope, receive, send_with_headers)
        except ClientDisconnect:
            pass
        finally:
            self._under_way[is_upload] -= 1

    async def _admit(self, request: Request, is_upload: bool) -> bytes:
        """Returns the body."""
        path, headers = request.scope["path"], request.headers
        is_page = request.method in ("GET", "HEAD") and (path in _PAGES or path.startswith("/static/"))
        if not self._key:
            _check_host(headers.get("host", ""))
        if not (is_page and headers.get("sec-fetch-mode") == "navigate"):  # a link from elsewhere may lead here
            _check_origin(headers)
        if self._under_way[is_upload] > (most := limits.UPLOADS if is_upload else limits.REQUESTS):
            raise HTTPException(429, f"{most} {'uploads' if is_upload else 'requests'} are under way: try again")
        keys = [headers.get("authorization", "").partition(" ")[2].strip(), *_keys_in(request.scope["query_string"])]
        has_key = is_page or self._accepts(keys)
        # LibreOffice sends its key in the form. Nobody without a key may send more than a text.
        may_hold_key = headers.get("content-type", "").startswith("application/x-www-form-urlencoded")
        most = limits.UPLOAD_BYTES if is_upload and has_key else limits.TEXT_BYTES
        body = await _read(request, most) if has_key or may_hold_key else b""
        if not (has_key or self._accepts(_keys_in(body))):
            raise HTTPException(403, "the key is missing or wrong: send 'Authorization: DeepL-Auth-Key KEY'")
        return body

    def _accepts(self, keys: list[str]) -> bool:
        return not self._key or any(compare_digest(key.encode(), self._key.encode()) for key in keys)


def _keys_in(form: bytes) -> list[str]:
    return parse_qs(form.decode("latin-1")).get("auth_key", [])


def _check_host(host: str) -> None:
    """Another site can point its own name at this machine, and the browser would then let it read our answers."""
    name = host if host.endswith("]") else host.rpartition(":")[0] or host
    if not is_loopback(name):
        raise HTTPException(403, "with --no-key, the server answers only as localhost or 127.0.0.1")


def _check_origin(headers: Headers) -> None:
    """Browsers say which site a request is from, and pages cannot change that. Other programs say nothing."""
    site, origin = headers.get("sec-fetch-site"), headers.get("origin")
    if site:
        is_ours = site in ("same-origin", "none")
    else:
        is_ours = origin is None or origin.partition("://")[2] == headers.get("host")
    if not is_ours:
        raise HTTPException(403, "other sites may not call this server")


async def _read(request: Request, most: int) -> bytes:
    size = f"{most // 2**20} MB" if most >= 2**20 else f"{most // 2**10} KB"
    too_large, body = HTTPException(413, f"the request is larger than the limit of {size}: split it"), bytearray()
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    clock = asyncio.get_running_loop().time
    began = clock()
    try:
        async with asyncio.timeout(limits.SILENT_SECONDS) as timeout:
            async for chunk in request.stream():
                body += chunk
                if len(body) > most:
                    raise too_large
                timeout.reschedule(min(clock(), began + len(body) / limits.BYTES_A_SECOND) + limits.SILENT_SECONDS)
    except TimeoutError:
        cause = "the request stalled or came too slowly: check the connection, and try again"
        raise HTTPException(408, cause, {"Connection": "close"}) from None
    return bytes(body)
