"""What every request passes through: an id and a log line, the access rules, and the limit on its size."""

import asyncio
import base64
import ipaddress
import logging
import secrets
import time
from contextlib import suppress
from urllib.parse import urlsplit

import structlog
from fastapi import Request
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kume.algorithms.specs.errors import TooLarge
from kume.service.context import Context
from kume.service.problems import problem_response
from kume.service.settings import service_settings
from kume.store import keys
from kume.store.database import UNAVAILABLE
from kume.store.models import NO_KEY
from kume.store.problem import Problem
from kume.tables import limits

_OPEN_PATHS = ("/health", "/health/live", "/health/ready")

log = logging.getLogger(__name__)


class Gate:
    def __init__(self, app: ASGIApp, context: Context) -> None:
        self._app, self._context = app, context

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request, request_id, started = Request(scope), secrets.token_hex(8), time.perf_counter()
        structlog.contextvars.bind_contextvars(request_id=request_id)
        outcome: dict[str, object] = {"status": 500}
        received = 0

        async def counting() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            _check_size(request, received)
            return message

        async def marking(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update({"X-Request-ID": request_id, "X-Content-Type-Options": "nosniff"})
                outcome.update(
                    status=message["status"],
                    **({"location": headers["location"]} if message["status"] in (201, 202) else {}),
                )
            await send(message)

        try:
            if scope["path"] not in _OPEN_PATHS:
                request.state.context = self._context.of_owner(await asyncio.to_thread(self._admit, request))
            _check_size(request, int(request.headers.get("content-length", 0)))
        except (Problem, TooLarge, *UNAVAILABLE) as error:
            await problem_response(request, error)(scope, receive, marking)
        else:
            await self._app(scope, counting, marking)
        finally:
            # The route's pattern and its ids, not the path or the query: those can hold names.
            ids = {name: value[:32] for name, value in scope.get("path_params", {}).items() if name.endswith("_id")}
            route, milliseconds = (
                getattr(scope.get("route"), "path", None),
                round(1000 * (time.perf_counter() - started), 1),
            )
            if scope["path"] not in _OPEN_PATHS:
                log.info(
                    "request", extra={"method": request.method, "route": route, **ids, **outcome, "ms": milliseconds}
                )

    def _admit(self, request: Request) -> str:
        """Gives the owner whose data the request may see."""
        host = request.headers.get("host", "")
        # A browser sends its stored password, or reaches this machine, on behalf of any page.
        origin, site = request.headers.get("origin"), request.headers.get("sec-fetch-site")
        is_foreign = (
            site not in ("same-origin", "none") if site else origin is not None and origin.partition("://")[2] != host
        )
        if is_foreign and request.method not in ("GET", "HEAD"):
            raise Problem(403, "a page from another origin may not change anything here")
        database = self._context.database
        if (key := _presented_key(request)) and (owner := keys.owner_of(database, key)) is not None:
            return owner
        if keys.any_exist(database):
            raise Problem(
                401, "send a valid API key, as `Authorization: Bearer KEY` or as the password of Basic authentication"
            )
        if not _is_own_host(host):
            raise Problem(
                403,
                "with no API keys, this service answers only to localhost; "
                "create one with `kume keys create`, or set KUME_ALLOWED_HOSTS",
            )
        return NO_KEY


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def _is_own_host(header: str) -> bool:
    with suppress(ValueError):
        name = urlsplit(f"//{header}").hostname or ""
        allowed = service_settings().allowed_hosts.lower().replace(",", " ").split()
        return "@" not in header and (is_loopback(name) or name in allowed)
    return False


def _presented_key(request: Request) -> str | None:
    scheme, _, value = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            user, _, password = base64.b64decode(value).decode().partition(":")
            return password or user
    return value.strip() if scheme.lower() == "bearer" else None


def _check_size(request: Request, size: int) -> None:
    limits.check("max_body_size", size, "the request has too many bytes", settings=service_settings())
    if request.scope["path"] != "/datasets":
        limits.check_json_size(size)
