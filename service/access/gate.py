"""What every request passes through: an id and a log line, the access rules, and the limit on its size."""

import asyncio
import logging
import secrets
import time

import structlog
from fastapi import Request
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kume.algorithms.specs.errors import TooLarge
from kume.service.access.browsers import is_signed_in
from kume.service.access.rules import admit
from kume.service.context import Context
from kume.service.problems import problem_response
from kume.service.settings import service_settings
from kume.store.database import UNAVAILABLE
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

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            _check_size(request, received)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update({"X-Request-ID": request_id, "X-Content-Type-Options": "nosniff"})
                if is_signed_in(request):  # caches know that `Authorization` makes an answer private, but not a cookie
                    headers["Cache-Control"] = "no-store"
                outcome.update(
                    status=message["status"],
                    **({"location": headers["location"]} if message["status"] in (201, 202) else {}),
                )
            await send(message)

        try:
            if scope["path"] not in _OPEN_PATHS:
                owner = await asyncio.to_thread(admit, self._context.database, request)
                if owner is not None:
                    request.state.context = self._context.of_owner(owner)
            _check_size(request, int(request.headers.get("content-length", 0)))
        except (Problem, TooLarge, *UNAVAILABLE) as error:
            await problem_response(request, error)(scope, receive, send_with_headers)
        else:
            await self._app(scope, receive_within_limit, send_with_headers)
        finally:
            # The route's pattern and its ids, not the path or the query: those can hold names.
            ids = {name: value[:32] for name, value in scope.get("path_params", {}).items() if name.endswith("_id")}
            route = getattr(scope.get("route"), "path", None)
            milliseconds = round(1000 * (time.perf_counter() - started), 1)
            if scope["path"] not in _OPEN_PATHS:
                log.info(
                    "request", extra={"method": request.method, "route": route, **ids, **outcome, "ms": milliseconds}
                )


def _check_size(request: Request, size: int) -> None:
    limits.check("max_body_size", size, "the request has too many bytes", settings=service_settings())
    if request.scope["path"] != "/datasets":
        limits.check_json_size(size)
