"""Fetches a stored table, to draw it."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from tempfile import TemporaryFile
from typing import Any

import numpy as np
lazy import pyarrow
lazy from pyarrow import csv

from kume.algorithms.specs.table import Column, ColumnInfo, Dataset, Table
from kume.client.connection import Connection


class StoredTable:
    """The dataset of a job that has succeeded. Its cells are downloaded once, when they are first read."""

    def __init__(self, connection: Connection, job: Mapping[str, Any]) -> None:
        self._connection, self._route = connection, f"/jobs/{job['id']}/result.csv"
        about = connection.json("GET", f"/datasets/{job['dataset']}")
        columns = [ColumnInfo.model_validate(column) for column in about["columns"]]
        self.dataset = Dataset(about["kind"], about["rows"], columns, self._read, about["truth"], about["warnings"])

    def _read(self, names: Sequence[str]) -> Table:
        return {name: _column(self._cells[name]) for name in names}

    @cached_property
    def _cells(self) -> Any:
        types = {
            column.name: pyarrow.float64() if column.type == "number" else pyarrow.string()
            for column in self.dataset.columns
        }
        with TemporaryFile() as file:
            self._connection.request("GET", self._route, file)
            file.seek(0)
            return csv.read_csv(
                file,
                # The file's own header is altered to be safe in spreadsheets, and ends with the clusters' column.
                csv.ReadOptions(column_names=[*types, ""], skip_rows=1, block_size=1 << 24),
                csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
                csv.ConvertOptions(column_types=types, include_columns=list(types)),
            )


def _column(cells: Any) -> Column:
    if pyarrow.types.is_floating(cells.type):
        return Column(cells.to_numpy())
    coded = cells.combine_chunks().dictionary_encode()
    return Column(np.asarray(coded.indices), coded.dictionary.to_pylist())
