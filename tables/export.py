"""Writes tables as CSV that a spreadsheet will not run."""

import math
import re
from collections.abc import Iterator, Sequence

import numpy as np
import orjson

from kume.algorithms.specs.table import Column

_BLOCK_CELLS = 200_000
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_PLAIN_NUMBER = re.compile(r"[+-]?\d*\.?\d*(?<=\d)([eE][+-]?\d+)?|-", re.ASCII)
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def csv_blocks(names: Sequence[str], columns: Sequence[Column]) -> Iterator[bytes]:
    # A negative code counts from the end, where the marks for missing values are.
    spellings = [
        None if each.levels is None else np.array([_cell(text) for text in [*each.levels, *each.marks[::-1]]], object)
        for each in columns
    ]
    header = b",".join(map(_cell, names)) + b"\r\n"
    if not (header.isascii() and all(cell.isascii() for each in spellings if each is not None for cell in each)):
        header = b"\xef\xbb\xbf" + header  # without it, Excel takes UTF-8 for a local encoding
    yield header
    size = _BLOCK_CELLS // sum(math.prod(column.values.shape[1:]) for column in columns) + 1
    for start in range(0, len(columns[0].values), size):
        parts = (column.values[start : start + size] for column in columns)
        cells = [
            _numbers(part) if spelled is None else spelled[part].tolist()
            for part, spelled in zip(parts, spellings, strict=True)
        ]
        yield b"\r\n".join(map(b",".join, zip(*cells, strict=True))) + b"\r\n"


def unused_name(stem: str, taken: Sequence[str]) -> str:
    folded = {name.casefold() for name in taken}
    return next(name for name in (stem, *(f"{stem}_{copy}" for copy in range(2, len(taken) + 3))) if name not in folded)


def _numbers(values: np.ndarray) -> list[bytes]:
    """In the fewest digits that give the same number at the array's own precision."""
    text = orjson.dumps(np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY)
    if values.ndim == 1:
        return (text[1:-1] + b",").replace(b".0,", b",").replace(b"null", b"").split(b",")[:-1]
    vectors = zip(text[2:-2].split(b"],["), np.isnan(values).all(axis=1).tolist(), strict=True)
    return [b"" if is_missing else b'"[%b]"' % vector for vector, is_missing in vectors]


def _cell(text: str) -> bytes:
    if _FORMULA.match(text) and not _PLAIN_NUMBER.fullmatch(text):
        text = "'" + text
    return ('"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text).encode()
