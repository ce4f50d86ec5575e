"""Sends a caller's data to the service, in a form that loses nothing."""

import secrets
from collections.abc import Mapping
from tempfile import SpooledTemporaryFile
from typing import IO, Any, cast

import numpy as np
import pydantic_core
lazy import pyarrow
lazy from pyarrow import parquet

from kume.algorithms.specs.errors import InvalidInput
from kume.algorithms.specs.recipe import Recipe
from kume.client.connection import Connection
from kume.display import ProgressBar, printable
from kume.tables.options import ReadOptions
from kume.tables.sources import Form, form_of, plain
lazy from kume.tables.formats.frames import as_arrow

_FORMATS = frozendict(array="npy", frame="parquet", rows="json")
_MOST_BYTES_IN_MEMORY = 1 << 25


def upload(
    connection: Connection, data: Any, kind: Any, reading: Mapping[str, Any] | None, name: str | None = None
) -> dict[str, Any]:
    """Gives the answer of `POST /datasets`."""
    query = ReadOptions.parse(plain(reading or {})).model_dump(exclude_defaults=True)
    query["kind"] = Recipe.parse({"kind": kind}).kind
    form, data = form_of(data)
    query |= {"name": printable(data.name)} if form == "file" else {"format": _FORMATS[form]}
    query |= {"name": name} if name else {}
    with data.open("rb") if form == "file" else SpooledTemporaryFile(_MOST_BYTES_IN_MEMORY) as body:
        _encode(form, data, body)
        with ProgressBar(query.get("name", "data")) as bar:
            key = secrets.token_hex(16)
            answer = connection.json(
                "POST", "/datasets", query=query, body=body, idempotency_key=key, progress=bar.show
            )
    return cast(dict[str, Any], answer)


def _encode(form: Form, data: Any, file: IO[bytes]) -> None:
    match form:
        case "array":
            np.save(file, data, allow_pickle=False)
        case "frame":
            _write_parquet(as_arrow(data), file)
        case "rows":
            file.write(pydantic_core.to_json(data))


def _write_parquet(table: Any, file: IO[bytes]) -> None:
    if not table.num_rows or not table.num_columns:
        raise InvalidInput("the table has no rows", "data")
    try:
        parquet.write_table(table, file)
    except pyarrow.ArrowNotImplementedError as error:
        raise InvalidInput(f"a column cannot be sent as Parquet ({error}); drop or convert it", "data") from None
