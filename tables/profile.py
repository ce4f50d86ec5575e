"""Says what each column is, and whether jobs use it by default."""

import re

import numpy as np

from kume.algorithms.specs.recipe import Kind
from kume.algorithms.specs.table import SPARE_CATEGORY, Column, ColumnInfo, ColumnType
from kume.tables.columns import declared_types
from kume.tables.reading import Reading, ReadOptions
from kume.tables.spelling import CODE

_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](\d\d?|[A-Za-z]{3})[-/. ]\d{2,4})([T ]\d\d?:\d\d.*)?|\d\d?:\d\d(:[\d.]+)?"
)
_ID_NAME = re.compile(r"(?i:(.*[ _.-])?(id|uuid)|id[ _.-].*|row ?_?(names?|num(ber)?)|unnamed: 0|#)|.*[a-z](Id|ID)")
_MAYBE_ID_NAME = re.compile(r"(.*[ _.-])?(no|nr|number|index|key|code)\.?", re.IGNORECASE)
_DATE_NAME = re.compile(r"(\b|_)(date|day|datum|tarih)(\b|_)", re.IGNORECASE)
_LEAST_FOR_A_COUNTER = 8


def describe_columns(reading: Reading, kind: Kind) -> list[ColumnInfo]:
    declared = declared_types(ReadOptions(types=reading.read_as.get("types", [])), reading.names)
    infos = []
    for name, column in zip(reading.names, reading.columns, strict=True):
        missing = 0 if reading.is_complete else int(np.count_nonzero(column.missing()))
        column_type = declared.get(name) or _type_of(column, len(column.values) - missing)
        if kind != "table":
            reason = None if column_type == "number" and missing < len(column.values) else "not part of the matrix"
        else:
            reason = None if reading.all_features else _flaw(name, column, column_type, missing)
        infos.append(ColumnInfo(name=name, type=column_type, missing=missing, feature=reason is None, reason=reason))
    if kind == "table" and not reading.all_features:
        _prefer_numbers(infos)
    return infos


def _prefer_numbers(infos: list[ColumnInfo]) -> None:
    """Categories are features only where no number is. With neither, a counter or a constant is all there is."""
    if any(info.feature and info.type == "number" for info in infos):
        for info in infos:
            if info.feature and info.type == "category":
                info.feature, info.reason = False, SPARE_CATEGORY
    elif not any(info.feature for info in infos):
        for info in infos:
            if info.type == "number" and info.reason in ("a row counter", "constant"):
                info.feature, info.reason = True, None


def _type_of(column: Column, present: int) -> ColumnType:
    if column.levels is None:
        return "number"
    if all(_DATE.fullmatch(level) for level in column.levels[:200]):
        return "datetime"
    return "category" if len(column.levels) <= max(min(12, present - 1), present // 2) else "text"


def _flaw(name: str, column: Column, column_type: ColumnType, missing: int) -> str | None:
    rows = len(column.values)
    if 2 * missing > rows:
        return "empty" if missing == rows else "mostly empty"
    if _ID_NAME.fullmatch(name):
        return "an id, by its name"
    if column.levels is not None:
        if all(level.isdigit() for level in column.levels[:200]) and any(
            re.fullmatch(CODE, level) for level in column.levels[:200]
        ):
            return "digits with leading zeros, or too many for a number; set types to read them as numbers"
        kinds = {"datetime": "a date or a time", "text": "text with mostly different values"}
        return kinds.get(column_type, "constant" if len(column.levels) == 1 else None)
    values = column.values[~column.missing()] if missing else column.values
    if values.min() == values.max():
        return "constant"
    head = values[:5000]
    if not np.array_equal(head, np.rint(head)):
        return None
    if _DATE_NAME.search(name) and head.min() > 15_000 and head.max() < 75_000:
        return "dates, as a spreadsheet counts them"
    if len(head) >= _LEAST_FOR_A_COUNTER and np.count_nonzero(np.diff(head) == 1) >= 0.8 * (len(head) - 1):
        return "a row counter"
    if _MAYBE_ID_NAME.fullmatch(name) and len(np.unique(head)) == len(head):
        return "an id, by its name and its distinct values"
    return None
