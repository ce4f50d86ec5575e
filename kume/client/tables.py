"""Fetches a stored table, to draw it."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from tempfile import TemporaryFile
from typing import Any

lazy import pyarrow
lazy from pyarrow import csv

from kume.algorithms.specs.table import Column, ColumnInfo, Dataset, Table
from kume.client.connection import Connection
from kume.tables.cells import Cells, Frame
from kume.tables.options import ReadOptions
lazy from kume.tables.columns import type_columns

_BLOCK_BYTES, _BYTES_A_NUMBER = 1 << 24, 25


class StoredTable:
    """The dataset of a job that has succeeded. Its cells are downloaded once, when they are first read."""

    def __init__(self, connection: Connection, job: Mapping[str, Any]) -> None:
        self._connection, self._route = connection, f"/jobs/{job['id']}/result.csv"
        about = connection.json("GET", f"/datasets/{job['dataset']}")
        self._day_first = about["read_as"].get("day_first")
        columns = [ColumnInfo.model_validate(column) for column in about["columns"]]
        self.dataset = Dataset(about["kind"], about["rows"], columns, self._read, about["truth"], about["warnings"])

    def _read(self, names: Sequence[str]) -> Table:
        infos = {column.name: column for column in self.dataset.columns}
        return {name: self._column(self._cells[name], infos[name]) for name in names}

    def _column(self, cells: Any, info: ColumnInfo) -> Column:
        """Typed by the reader, as the service has it."""
        frame = Frame(
            ["cells"],
            [Cells(numbers=cells.to_numpy()) if info.type == "number" else Cells(cells)],
            len(cells),
            {},
            is_bare=True,
        )
        return type_columns(frame, ReadOptions(types=[f"cells:{info.type}"], day_first=self._day_first))[0].column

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
