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


def rows_page(database: Database, dataset: Row[Any], limit: int, cursor: str | None) -> View:
    """A page always has a row, however large that is."""
    start = _first_row(cursor, dataset.rows)
    width = sum(column.get("dimensions") or 1 for column in dataset.columns)
    stop = min(dataset.rows, start + min(limit, max(1, _MOST_VALUES // width)))
    names, items, size = [column["name"] for column in dataset.columns], list[orjson.Fragment](), 0
    for row in zip(*map(_cells, read_rows(database, dataset, start, stop)), strict=True):
        item = orjson.dumps(dict(zip(names, row, strict=True)), option=orjson.OPT_SERIALIZE_NUMPY)
        if (size := size + len(item)) > _MOST_BYTES and items:
            break
        items.append(orjson.Fragment(item))
    end = start + len(items)
    return {"items": items, "next_cursor": str(end) if end < dataset.rows else None}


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
