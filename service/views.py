"""What every resource's answers share. A view is a stored row as the API shows it."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Row

from kume.store.paging import Page

View = dict[str, Any]


def timestamp(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def page_view(page: Page, view: Callable[[Row[Any]], View]) -> View:
    return {"items": [view(row) for row in page.rows], "next_cursor": page.next_cursor}
