"""Renders every error as application/problem+json."""

import logging
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from algorithms.specs.errors import InvalidInput
from service.responses import json_response
from store.database import UNAVAILABLE
from store.problem import Problem

MEDIA_TYPE = "application/problem+json"
_CONTENT = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/ProblemBody"}}}
PROBLEM_RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "The request is at fault; `detail` names the cause and the fix.", "content": _CONTENT},
    503: {"description": "The database is unreachable or full; try again after `Retry-After`.", "content": _CONTENT},
}

log = logging.getLogger(__name__)


def answer_errors_as_problems(app: FastAPI) -> None:
    expected = (Problem, InvalidInput, RequestValidationError, HTTPException, ClientDisconnect, *UNAVAILABLE)
    for kind in (*expected, Exception):
        app.add_exception_handler(kind, _answer)


async def _answer(request: Request, error: Exception) -> Response:
    problem = as_problem(request, error)
    headers = dict(getattr(error, "headers", None) or {})
    if problem.retry_after:
        headers["Retry-After"] = str(problem.retry_after)
    return json_response(problem.body(), problem.status, headers, MEDIA_TYPE)


def as_problem(request: Request, error: Exception) -> Problem:
    if isinstance(error, RequestValidationError):
        error = InvalidInput.from_errors({**each, "loc": each["loc"][1:]} for each in error.errors())
    match error:
        case Problem():
            return error
        case InvalidInput():
            return Problem(422, str(error), error.errors)
        case HTTPException(status_code=404 | 405):
            return Problem(
                error.status_code, f"there is no {request.method} {request.url.path}; /docs lists the routes"
            )
        case HTTPException():
            return Problem(error.status_code, error.detail)
        case ClientDisconnect():
            return Problem(400, "the request ended before its body did")
    if isinstance(error, UNAVAILABLE):
        log.warning("the database is unavailable: %s", getattr(error, "orig", error))
        return Problem(503, "the database is unreachable, busy or full; try again", retry_after=2)
    return Problem(500, "an internal error; the service's log has the details")
