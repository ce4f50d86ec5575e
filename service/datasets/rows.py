"""A dataset's rows, in pages of bounded size."""

from typing import Any

import numpy as np
import orjson
from sqlalchemy import Row

from kume.service.views import View
from kume.store.columns import read_rows
from kume.store.database import Database
from kume.store.paging import BadCursor

_MOST_VALUES = 100_000
_MOST_BYTES = 4 << 20
_BYTES_A_VALUE, _BYTES_A_COLUMN = 150, 3000


def rows_page(database: Database, dataset: Row[Any], limit: int, cursor: str | None) -> View:
    """A page always has a row, however large that is."""
    start = _first_row(cursor, dataset.rows)
    stop = min(dataset.rows, start + _most_rows(dataset, limit))
    names, items, size = [column["name"] for column in dataset.columns], list[orjson.Fragment](), 0
    for row in zip(*map(_cells, read_rows(database, dataset, start, stop)), strict=True):
        item = orjson.dumps(dict(zip(names, row, strict=True)), option=orjson.OPT_SERIALIZE_NUMPY)
        if (size := size + len(item)) > _MOST_BYTES and items:
            break
        items.append(orjson.Fragment(item))
    end = start + len(items)
    return {"items": items, "next_cursor": str(end) if end < dataset.rows else None}


def page_memory(dataset: Row[Any], limit: int) -> int:
    return _BYTES_A_VALUE * _width(dataset) * _most_rows(dataset, limit) + _BYTES_A_COLUMN * len(dataset.columns)


def _width(dataset: Row[Any]) -> int:
    return sum(column.get("dimensions") or 1 for column in dataset.columns)


def _most_rows(dataset: Row[Any], limit: int) -> int:
    return min(int(dataset.rows), limit, max(1, _MOST_VALUES // _width(dataset)))


def _first_row(cursor: str | None, rows: int) -> int:
    if not cursor:
        return 0
    if not (cursor.isdecimal() and len(cursor) < 20 and int(cursor) < rows):
        raise BadCursor
    return int(cursor)


def _cells(column: np.ndarray | list[str | None]) -> list[Any]:
    """Numbers stay numpy's, which are written in the shortest digits of their own precision, and NaN as null."""
    if isinstance(column, list) or column.ndim == 1:
        return list(column)
    return [None if is_missing else each for each, is_missing in zip(column, np.isnan(column).all(axis=1), strict=True)]
