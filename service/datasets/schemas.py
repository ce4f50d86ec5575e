"""The options of an upload, and the answer."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import Query

from kume.algorithms.specs.recipe import Kind
from kume.algorithms.specs.result import Documented
from kume.algorithms.specs.table import ColumnInfo
from kume.service.schemas import NAME_LENGTH
from kume.tables.options import ReadOptions


class UploadOptions(ReadOptions):
    name: Annotated[str | None, Query(max_length=NAME_LENGTH)] = None
    """Free text. By default, the name of a form's file."""
    kind: Kind = "table"
    """What the file holds. It is never guessed from the shape."""


class Dataset(Documented):
    id: str
    name: str | None
    kind: Kind
    rows: int
    columns: list[ColumnInfo]
    truth: str | None
    """The column that jobs score against unless they name another."""
    read_as: dict[str, Any]
    warnings: list[str]
    built_in: bool
    created_at: datetime
