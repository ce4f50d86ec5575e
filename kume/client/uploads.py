"""Sends a caller's data to the service, in a form that loses nothing."""

import secrets
from collections.abc import Mapping
from contextlib import suppress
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
from kume.tables.options import Format, ReadOptions
from kume.tables.sources import Form, form_of, plain
lazy from kume.tables.formats.frames import as_arrow

_MOST_BYTES_IN_MEMORY = 1 << 25


def upload(
    connection: Connection, data: Any, kind: Any, reading: Mapping[str, Any] | None, name: str | None = None
) -> dict[str, Any]:
    """Gives the answer of `POST /datasets`."""
    query = ReadOptions.parse(plain(reading or {})).model_dump(exclude_defaults=True)
    query["kind"] = Recipe.parse({"kind": kind}).kind
    form, data = form_of(data)
    query |= {"name": name or printable(data.name)} if name or form == "file" else {}
    with data.open("rb") if form == "file" else SpooledTemporaryFile(_MOST_BYTES_IN_MEMORY) as body:
        query |= {} if form == "file" else {"format": _encode(form, data, body)}
        with ProgressBar(query.get("name", "data")) as bar:
            key = secrets.token_hex(16)
            answer = connection.json(
                "POST", "/datasets", query=query, body=body, idempotency_key=key, progress=bar.show
            )
    return cast(dict[str, Any], answer)


def _encode(form: Form, data: Any, file: IO[bytes]) -> Format:
    if form == "frame":
        return _write_table(as_arrow(data), file)
    if form == "array":
        np.save(file, data, allow_pickle=False)
        return "npy"
    file.write(pydantic_core.to_json(data))
    return "json"


def _write_table(table: Any, file: IO[bytes]) -> Format:
    """As Parquet, which more programs read; or as Arrow, if Parquet would lose a column's type."""
    if not table.num_rows or not table.num_columns:
        raise InvalidInput("the table has no rows", "data")
    if not any(map(pyarrow.types.is_dictionary, table.schema.types)):
        with suppress(pyarrow.ArrowNotImplementedError):
            parquet.write_table(table, file)
            return "parquet"
    file.seek(0)
    file.truncate()
    with pyarrow.ipc.new_stream(file, table.schema, options=pyarrow.ipc.IpcWriteOptions(compression="zstd")) as stream:
        stream.write_table(table)
    return "arrow"
