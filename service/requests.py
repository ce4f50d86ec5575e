"""The parts of a request that several routes share."""

import hashlib
from typing import Annotated, Any

import pydantic_core
from fastapi import Header, Query, Request

from kume.algorithms.specs.errors import InvalidInput, listing
from kume.store.idempotency import Key
from kume.store.problem import Problem
from kume.tables.limits import check_json_depth

Wait = Annotated[float, Query(ge=0, le=300, description="Seconds to hold the answer until the work ends.")]
Limit = Annotated[int, Query(ge=1, le=1000)]
Cursor = Annotated[str | None, Query(description="The `next_cursor` of the page before.")]
IdempotencyKey = Annotated[
    str | None,
    Header(max_length=255, description="Sending the same request with the same key replays the first answer."),
]


async def refuse_unknown_query(request: Request) -> None:
    valid = [
        name
        for parameter in request.scope["route"].dependant.query_params
        for name in getattr(parameter.field_info.annotation, "model_fields", [parameter.alias])
    ]
    if unknown := [name for name in request.query_params if name not in valid]:
        message = (
            f"unknown query parameter {listing(map(repr, unknown))}; the valid ones are: {listing(valid) or 'none'}"
        )
        raise InvalidInput(message, unknown[0])


def parse_json(body: bytes) -> Any:
    """Ignores the content type, since curl calls every body a form. NaN and Infinity are left to validation."""
    check_json_depth(body)
    try:
        return pydantic_core.from_json(body.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=True)
    except ValueError as error:
        raise Problem(400, f"the body is not valid JSON: {error}") from None


def key_for(text: str | None, *request: str | bytes) -> Key | None:
    if not text:
        return None
    digests = (hashlib.sha256(part.encode() if isinstance(part, str) else part).digest() for part in request)
    return Key(text, hashlib.sha256(b"".join(digests)).hexdigest())
