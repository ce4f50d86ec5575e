"""Fetches a stored table, to draw it."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import orjson
lazy import pyarrow
lazy from pyarrow import csv

from kume.algorithms.specs.table import Column, ColumnInfo, Dataset, Table
from kume.client.connection import Connection

_BLOCK_BYTES, _BYTES_A_NUMBER = 1 << 24, 25


class StoredTable:
    """The dataset of a job that has succeeded. Its cells are downloaded once, when they are first read."""

    def __init__(self, connection: Connection, job: Mapping[str, Any]) -> None:
        self._connection, self._route = connection, f"/jobs/{job['id']}/result.csv"
        about = connection.json("GET", f"/datasets/{job['dataset']}")
        columns = [ColumnInfo.model_validate(column) for column in about["columns"]]
        self.dataset = Dataset(about["kind"], about["rows"], columns, self._read, about["truth"], about["warnings"])

    def _read(self, names: Sequence[str]) -> Table:
        dimensions = {column.name: column.dimensions for column in self.dataset.columns}
        return {name: _column(self._cells[name], dimensions[name]) for name in names}

    @cached_property
    def _cells(self) -> Any:
        types = {
            column.name: pyarrow.float64() if column.type == "number" else pyarrow.string()
            for column in self.dataset.columns
        }
        width = sum(column.dimensions or 1 for column in self.dataset.columns)  # a block must hold a whole row
        with TemporaryFile() as file:
            self._connection.request("GET", self._route, file)
            file.seek(0)
            return csv.read_csv(
                file,
                # The file's own header is altered to be safe in spreadsheets, and ends with the clusters' column.
                csv.ReadOptions(
                    column_names=[*types, ""], skip_rows=1, block_size=_BLOCK_BYTES + _BYTES_A_NUMBER * width
                ),
                csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
                csv.ConvertOptions(column_types=types, include_columns=list(types)),
            )


def _column(cells: Any, dimensions: int | None) -> Column:
    if dimensions:
        block = np.full((len(cells), dimensions), np.nan)
        for row, cell in enumerate(cells):
            if text := cell.as_py():
                block[row] = orjson.loads(text)
        return Column(block)
    if pyarrow.types.is_floating(cells.type):
        return Column(cells.to_numpy())
    coded = cells.combine_chunks().dictionary_encode()
    return Column(np.asarray(coded.indices), coded.dictionary.to_pylist())
