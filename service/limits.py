"""Refuses what is too large, before memory is spent on it. Each refusal names its setting."""

import numpy as np

from service.settings import service_settings
from store.problem import Problem

_NOT_MARKS = bytes(set(range(256)) - set(b'[]{}"'))
_STEPS = bytes.maketrans(b'[{]}"', b"\x01\x01\xff\xff\x00")


def check(setting: str, amount: float, what: str, fix: str = "") -> None:
    if amount > (limit := getattr(service_settings(), setting)):
        raise Problem(413, f"{what}: the limit, KUME_{setting.upper()}, is {limit:,}{fix}")


def check_shape(rows: int, columns: int, cell_bytes: int = 8) -> None:
    check("max_rows", rows, f"the table has {rows:,} rows")
    check("max_columns", columns, f"the table has {columns:,} columns")
    check_unpacked(rows * columns * cell_bytes)


def check_unpacked(size: int) -> None:
    check("max_unpacked_size", size, f"the table would unpack to {size:,} bytes")


def check_json_size(size: int) -> None:
    check("max_json_size", size, "the JSON has too many bytes", "; upload large data as CSV, Parquet or .npy")


def check_json_depth(text: bytes) -> None:
    unescaped = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    steps = np.frombuffer(unescaped.translate(_STEPS, _NOT_MARKS), np.int8)
    in_string = np.logical_xor.accumulate(steps == 0)
    depth = int((steps * ~in_string).cumsum(dtype=np.int32).max(initial=0))
    check("max_json_depth", depth, f"the JSON is nested {depth:,} deep")
