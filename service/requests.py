"""The parts of a request that several routes share."""

import hashlib
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import IO, Annotated, Any

import pydantic_core
from fastapi import Header, Query, Request

from kume.algorithms.specs.errors import InvalidInput, listing
from kume.service import estimates
from kume.service.context import Context
from kume.service.spooling import spooled_body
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


@asynccontextmanager
async def json_body_of(request: Request, kume: Context) -> AsyncIterator[IO[bytes]]:
    kume.budget.check(estimates.COPIES_OF_INPUT * int(request.headers.get("content-length", 0)))
    async with spooled_body(request) as file:
        yield file


async def with_body[T](kume: Context, file: IO[bytes], work: Callable[[bytes], T], besides: int = 0) -> T:
    """Works on a JSON body in its turn. `besides` is the memory that the work needs whatever the body's size."""

    def read_and_work() -> T:
        file.seek(0)
        return work(file.read())

    return await kume.in_turn(lambda: estimates.of_json(file) + besides, read_and_work)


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
