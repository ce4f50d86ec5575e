"""From the service's refusals to exceptions."""

from collections.abc import Mapping
from typing import Any

import httpx

from kume.algorithms.specs.errors import InvalidInput

_BAD_INPUT = (400, 404, 413, 415, 422)


class ServiceError(Exception):
    """Any failure that is not the input's fault. `status` is the HTTP status, or None if there was none."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


def error_of_problem(problem: Mapping[str, Any]) -> InvalidInput | ServiceError:
    """`problem` is the body of a refusal, or a failed job's `error`."""
    if problem["status"] not in _BAD_INPUT:
        return ServiceError(problem["detail"], problem["status"])
    invalid = InvalidInput(problem["detail"])
    invalid.errors = problem.get("errors") or []
    return invalid


def error_of_response(response: httpx.Response, url: str) -> InvalidInput | ServiceError:
    status = response.status_code
    try:
        return error_of_problem(response.json())
    except ValueError, LookupError, TypeError:  # a proxy's answer, or another program's
        moved = f", pointing to {response.headers['location']}" if response.has_redirect_location else ""
        return ServiceError(f"{url} answered {status} {httpx.codes.get_reason_phrase(status)}{moved}", status)
