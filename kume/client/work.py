"""Starts a job or a comparison, and follows it to its end."""

import io
import secrets
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import pydantic_core

from kume.algorithms.specs.errors import InvalidInput
from kume.client.connection import Connection
from kume.client.errors import ServiceError
from kume.client.uploads import upload
from kume.display import ProgressBar

# A job or a comparison, as the service shows it.
type Work = dict[str, Any]


@contextmanager
def stored(connection: Connection, data: Any, kind: Any, reading: Mapping[str, Any] | None) -> Iterator[str | None]:
    """Uploads the data, if there is any, and gives its id. It is deleted again if the request within is refused."""
    if data is None:
        if reading:
            raise InvalidInput("a stored dataset has been read already; omit reading, or send the data", "reading")
        yield None
        return
    uploaded = upload(connection, data, kind, reading)["id"]
    try:
        yield uploaded
    except InvalidInput:
        with suppress(InvalidInput, ServiceError):  # the service keeps a dataset that a job uses
            connection.request("DELETE", f"/datasets/{uploaded}", io.BytesIO(), is_brief=True)
        raise


def carry_out(connection: Connection, path: str, request: Mapping[str, Any], title: str) -> Work:
    """Posts the request to `path`, and gives the work once it has ended. Ctrl-C cancels it."""
    collection, body = path.split("/")[1], io.BytesIO(pydantic_core.to_json(request))
    submit = partial(connection.json, "POST", path, body=body, idempotency_key=secrets.token_hex(16))
    work = None
    try:
        with ProgressBar(title) as bar:
            work = submit(progress=lambda _, status: bar.show(0, status))
            return until_ended(connection, collection, work, bar)
    except KeyboardInterrupt as interrupt:
        try:
            work = work or submit(is_brief=True)  # the service may have it already, and then gives the same answer
            connection.json("POST", f"/{collection}/{work['id']}/cancel", is_brief=True)
        except (InvalidInput, ServiceError) as error:
            interrupt.add_note(f"the work could not be cancelled: {error}")
        raise
    except ServiceError as error:
        if work:
            raise ServiceError(f"{error}; the work may go on, as /{collection}/{work['id']}", error.status) from None
        raise


def until_ended(connection: Connection, collection: str, work: Work, bar: ProgressBar) -> Work:
    wait = 0.3 if sys.stderr and sys.stderr.isatty() else 10  # only a bar needs news before the end
    while work["status"] in ("queued", "running"):
        bar.show(work["progress"], work.get("notice") or work["status"], work.get("compiling", False))
        work = connection.json("GET", f"/{collection}/{work['id']}", query={"wait": wait}, progress=bar.show)
    return work
