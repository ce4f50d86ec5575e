"""Lists rows newest first, in pages that stay right while rows are added."""

from typing import Any, NamedTuple

from sqlalchemy import Row, Select, Table, tuple_

from kume.store.database import Database
from kume.store.problem import Problem


class Page(NamedTuple):
    rows: list[Row[Any]]
    next_cursor: str | None


class BadCursor(Problem):
    def __init__(self) -> None:
        detail = "cursor must be the next_cursor of an earlier page"
        super().__init__(422, detail, [{"field": "cursor", "message": detail}])


def page(database: Database, table: Table, query: Select[Any], limit: int, cursor: str | None) -> Page:
    if cursor:
        moment, _, last_id = cursor.partition("_")
        try:
            query = query.where(tuple_(table.c.created_at, table.c.id) < (float(moment), last_id))
        except ValueError:
            raise BadCursor from None
    with database.read() as connection:
        rows = connection.execute(query.order_by(table.c.created_at.desc(), table.c.id.desc()).limit(limit + 1)).all()
    next_cursor = f"{rows[limit - 1].created_at!r}_{rows[limit - 1].id}" if len(rows) > limit else None
    return Page(list(rows[:limit]), next_cursor)
