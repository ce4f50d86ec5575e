"""Refuses what is too large, before memory is spent on it. Each refusal names its setting."""

from functools import cache

import numpy as np
from pydantic import ByteSize, PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict

from kume.algorithms.specs.errors import TooLarge

_MOST_OTHER_ROWS = 100
_NOT_MARKS = bytes(set(range(256)) - set(b'[]{}"'))
_STEPS = bytes.maketrans(b'[{]}"', b"\x01\x01\xff\xff\x00")


class TableLimits(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="KUME_", env_ignore_empty=True, use_attribute_docstrings=True)

    max_json_size: ByteSize = ByteSize(256 * 10**6)
    """The largest JSON request or file."""
    max_json_depth: PositiveInt = 32
    """The deepest nesting in JSON."""
    max_rows: PositiveInt = 50_000_000
    """The most rows in a dataset."""
    max_columns: PositiveInt = 20_000
    """The most columns in a dataset."""
    max_unpacked_size: ByteSize = ByteSize(8 * 10**9)
    """The most that a table may take up once unpacked, at 8 bytes a cell, or 32 in a workbook."""


@cache
def table_limits() -> TableLimits:
    return TableLimits()


def check(setting: str, amount: float, what: str, fix: str = "", settings: BaseSettings | None = None) -> None:
    if amount > (limit := getattr(settings or table_limits(), setting)):
        raise TooLarge(f"{what}: the limit, KUME_{setting.upper()}, is {limit:,}{fix}")


def check_shape(rows: int, columns: int, cell_bytes: int = 8) -> None:
    check("max_rows", rows, f"the table has {rows:,} rows")
    check("max_columns", columns, f"the table has {columns:,} columns")
    check_unpacked(rows * columns * cell_bytes)


def check_unpacked(size: int) -> None:
    check("max_unpacked_size", size, f"the table would unpack to {size:,} bytes")


def check_json_size(size: int) -> None:
    check("max_json_size", size, "the JSON has too many bytes", "; upload large data as CSV, Parquet or .npy")


def check_json_depth(text: bytes | bytearray) -> None:
    unescaped = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    steps = np.frombuffer(unescaped.translate(_STEPS, _NOT_MARKS), np.int8)
    in_string = np.logical_xor.accumulate(steps == 0)
    depth = int((steps * ~in_string).cumsum(dtype=np.int32).max(initial=0))
    check("max_json_depth", depth, f"the JSON is nested {depth:,} deep")


def check_grid(rows: int, columns: int) -> None:
    """For a sheet, whose titles, header and footer are no rows of its table."""
    check_shape(max(0, rows - _MOST_OTHER_ROWS), columns)
