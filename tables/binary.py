"""Reads .npy and Parquet, whose columns bring their own types."""

from pathlib import Path

import duckdb
import numpy as np

from kume.algorithms.specs.errors import InvalidInput
from kume.tables.arrays import read_array
from kume.tables.columns import Interpreter, sources_in
from kume.tables.engine import engine_for
from kume.tables.limits import check_shape, check_unpacked
from kume.tables.reading import Reading, ReadOptions, by_row, column_names

# A dictionary makes many copies of a long text small, so its least and greatest values are counted for every row.
_SIZES = """
    SELECT sum(row_group_num_rows) FILTER (column_id = 0),
        sum(greatest(total_uncompressed_size, num_values * (strlen(stats_min_value) + strlen(stats_max_value)) // 2))
    FROM parquet_metadata(?)"""


def read_npy(path: Path, options: ReadOptions) -> Reading:
    try:
        array: np.ndarray = np.lib.format.open_memmap(path, "r")
    except (ValueError, EOFError, OverflowError, SyntaxError) as error:
        raise InvalidInput(f"this is not a readable .npy file of numbers: {error}") from None
    return read_array(array, options)


def read_parquet(path: Path, options: ReadOptions) -> Reading:
    with engine_for(path.parent) as engine:
        try:
            described = engine.execute("FROM read_parquet(?) LIMIT 0", [str(path)]).description
            rows, unpacked = engine.execute(_SIZES, [str(path)]).fetchall()[0]
            check_shape(rows or 0, len(described))
            check_unpacked(unpacked or 0)
            casts = ", ".join(
                f"#{at + 1}::{_read_as(str(kind))} AS c{at}" for at, (_, kind, *_) in enumerate(described)
            )
            rows = engine.execute(f"CREATE TABLE cells AS SELECT {casts} FROM read_parquet(?)", [str(path)]).fetchall()[
                0
            ][0]
        except duckdb.Error as error:
            raise InvalidInput(f"this is not a readable Parquet file ({type(error).__name__})") from None
        if not rows:
            raise InvalidInput("the file has no rows")
        names, interpreter = column_names([name for name, *_ in described]), Interpreter(engine, rows, by_row, options)
        columns = interpreter.columns(names, sources_in(engine, rows))
    return Reading(names, columns, {"format": "parquet"}, warnings=interpreter.warnings)


def _read_as(kind: str) -> str:
    """Integers go by way of text, which keeps ids too long for a double."""
    return "DOUBLE" if kind.startswith(("FLOAT", "DOUBLE", "DECIMAL")) and "[" not in kind else "VARCHAR"
