"""Reads .npy and Parquet, whose columns bring their own types."""

from pathlib import Path

import duckdb
import numpy as np

from kume.algorithms.specs.errors import InvalidInput
from kume.tables.columns import Interpreter, Source, sources_in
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
    if not array.size:
        raise InvalidInput("the .npy file has no rows")
    if array.ndim not in (1, 2) or array.dtype.kind not in "biuf":
        raise InvalidInput(f"an .npy file must hold rows of real numbers, not {array.dtype} in {array.ndim} dimensions")
    array = array.reshape(len(array), -1)
    check_shape(*array.shape)
    columns = np.empty(array.shape[::-1])
    for start in range(0, len(array), 512):  # in blocks, so that transposing stays in the cache
        columns[:, start : start + 512] = array[start : start + 512].T
    names = column_names([""] * len(columns))
    sources: list[Source] = list(columns)
    with engine_for(path.parent) as engine:
        return Reading(
            names, Interpreter(engine, len(array), by_row, options).columns(names, sources), {"format": "npy"}, True
        )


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
