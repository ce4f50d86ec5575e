"""Renders every error as application/problem+json."""

import logging
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from kume.algorithms.specs.errors import InvalidInput, Malformed, TooLarge, Unsupported
from kume.service.access.browsers import is_browser, wants_page
from kume.service.pages.rendering import is_page, page, sign_in_page
from kume.service.responses import json_response
from kume.store.database import UNAVAILABLE, DiskFull
from kume.store.problem import Problem

_OUTAGES = (*UNAVAILABLE, OSError)
_STATUSES: dict[type[InvalidInput], int] = {Malformed: 400, TooLarge: 413, Unsupported: 415}
MEDIA_TYPE = "application/problem+json"
_CONTENT = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/ProblemBody"}}}
PROBLEM_RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "The request is at fault; `detail` names the cause and the fix.", "content": _CONTENT},
    503: {"description": "The database is unreachable or full; try again after `Retry-After`.", "content": _CONTENT},
}

log = logging.getLogger(__name__)


def answer_errors_as_problems(app: FastAPI) -> None:
    expected = (Problem, InvalidInput, RequestValidationError, HTTPException, ClientDisconnect, *_OUTAGES)
    for kind in (*expected, Exception):
        app.add_exception_handler(kind, _answer)


async def _answer(request: Request, error: Exception) -> Response:
    return problem_response(request, error)


def problem_response(request: Request, error: Exception) -> Response:
    problem = as_problem(request, error)
    headers = dict(getattr(error, "headers", None) or {})
    if problem.status == 401:
        if wants_page(request):
            return sign_in_page(request, request.url.path)
        # Some browsers answer Basic with a prompt of their own, and then there is no signing out.
        headers["WWW-Authenticate"] = "Bearer" if is_browser(request) else 'Basic realm="kume", Bearer'
    if problem.retry_after:
        headers["Retry-After"] = str(problem.retry_after)
    if is_page(request.url.path):
        return page(request, "error.html", problem.status, headers, problem=problem.body())
    return json_response(problem.body(), problem.status, headers, MEDIA_TYPE)


def as_problem(request: Request, error: Exception) -> Problem:
    if isinstance(error, RequestValidationError):
        error = InvalidInput.from_errors({**each, "loc": each["loc"][1:]} for each in error.errors())
    match error:
        case Problem():
            return error
        case InvalidInput():
            return Problem(_STATUSES.get(type(error), 422), str(error), error.errors)
        case HTTPException(status_code=404 | 405):
            return Problem(
                error.status_code, f"there is no {request.method} {request.url.path}; /docs lists the routes"
            )
        case HTTPException():
            return Problem(error.status_code, error.detail)
        case DiskFull():
            return Problem(503, str(error.orig), retry_after=2)
        case ClientDisconnect():
            return Problem(400, "the request ended before its body did")
    if isinstance(error, _OUTAGES):
        log.warning("the database or the disk is unavailable: %s", type(getattr(error, "orig", error)).__name__)
        return Problem(
            503, "the database is unreachable, read-only or busy, or a disk is full; try again", retry_after=2
        )
    return Problem(500, "an internal error; the service's log has the details")
