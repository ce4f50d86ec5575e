"""Chooses the columns that jobs use by default, and says why each is or is not one of them.

A default feature measures something. So it is the vector, if there is one; or else every number that is not a label
for its row; or else, with no such number, every category.
"""

import re

import numpy as np

from kume.algorithms.arrays import Floats
from kume.algorithms.specs.recipe import Kind
from kume.algorithms.specs.table import SPARE_CATEGORY, Column, ColumnInfo
from kume.tables.cells import Frame
from kume.tables.columns import Typed
from kume.tables.names import says

_LEAST_ROWS = 8  # to judge a column by its values
_JUDGED_ROWS = 5000
_COUNTER, _CONSTANT, _BY_VALUES = "a row counter", "constant", "an id, by its long and distinct whole numbers"
_WHY = {"vector": "a vector", "number": "a number that varies", "category": "a category, where there is no number"}


def describe_columns(frame: Frame, typed: list[Typed], kind: Kind) -> tuple[list[ColumnInfo], list[str]]:
    """Also gives warnings."""
    infos = []
    for place, (name, (column, column_type, _)) in enumerate(zip(frame.names, typed, strict=True)):
        missing = 0 if frame.is_finite else int(np.count_nonzero(column.missing()))
        if kind != "table":
            is_cell = column_type == "number" and missing < frame.rows and not frame.columns[place].is_index
            flaw = None if is_cell else "not part of the matrix"
        else:
            flaw = None if frame.is_bare else _flaw(frame, typed, place, missing)
        dimensions = column.values.shape[1] if column_type == "vector" else None
        info = ColumnInfo(name=name, type=column_type, missing=missing, feature=not flaw, reason=flaw)
        info.dimensions, info.stand_ins = dimensions, list(column.stand_ins)
        infos.append(info)
    if kind == "table" and not frame.is_bare:
        _keep_the_best_type(infos)
    for info in infos:
        if info.feature:
            plain = "part of the matrix" if kind != "table" else "every column of plain rows is used"
            info.reason = plain if frame.is_bare or kind != "table" else info.reason or _WHY[info.type]
    warnings = [
        f"{info.name!r} looks like an id, so it is not a feature; if it is an amount, set types={info.name}:number."
        for info in infos
        if info.reason == _BY_VALUES
    ]
    return infos, warnings


def _keep_the_best_type(infos: list[ColumnInfo]) -> None:
    chosen = [info for info in infos if info.feature]
    if vector := next((info for info in chosen if info.type == "vector"), None):
        for info in chosen:
            if info is not vector:
                info.feature, info.reason = (
                    False,
                    f"the vector {vector.name!r} is used alone; name it in features to use it",
                )
    elif any(info.type == "number" for info in chosen):
        for info in chosen:
            if info.type == "category":
                info.feature, info.reason = False, SPARE_CATEGORY
    elif not chosen:
        for info in infos:
            if info.type == "number" and info.reason in (_COUNTER, _CONSTANT, _BY_VALUES):
                info.feature, info.reason = True, "the only kind of number here"


def _flaw(frame: Frame, typed: list[Typed], place: int, missing: int) -> str | None:
    (column, column_type, is_declared), said = typed[place], says(frame.names[place])
    if 2 * missing > frame.rows:
        return "empty" if missing == frame.rows else "mostly empty"
    if column_type == "vector":
        return None
    if frame.columns[place].is_index and not is_declared:
        return "a saved index"
    if "id" in said and not is_declared:
        return "an id, by its name"
    if column.levels is not None:
        return _flaw_of_text(column, column_type, set() if is_declared else said, is_declared)
    if np.fmin.reduce(column.values) == np.fmax.reduce(column.values):
        return _CONSTANT
    some = column.values[:: frame.rows // _JUDGED_ROWS + 1]
    some = some[~np.isnan(some)]
    if is_declared or not len(some) or (some < 0).any():
        return None
    if _are_dates(some, "date" in said):
        return "dates, written as numbers"
    if (some != np.rint(some)).any() or some.max() > 2.0**64:  # every double that large is whole
        return None
    if len(some) >= _LEAST_ROWS and np.mean(np.diff(column.values[:_JUDGED_ROWS]) == 1) >= 0.8:
        return _COUNTER
    return _flaw_by_name(some, said) or (_BY_VALUES if "amount" not in said and _are_ids(some, typed, place) else None)


def _flaw_of_text(column: Column, column_type: str, said: set[str], is_declared: bool) -> str | None:
    levels = column.levels or []
    if column.times is not None and np.isnan(column.times).any():
        return "dates whose day or month may come first; set day_first to use them"
    if (
        not is_declared
        and all(map(str.isdigit, levels[:200]))
        and any(re.fullmatch(r"0\d+|\d{16,}", each) for each in levels[:200])
    ):
        return "digits with leading zeros, or too many for a number; set types to read them as numbers"
    if column_type == "text" and levels[0].startswith("[") and levels[0].endswith("]"):
        return "lists that are not equally long lists of numbers"
    if column_type == "category" and "postcode" in said:
        return "a postcode, by its name"
    reasons = {"datetime": "a date or a time", "text": "text with mostly different values"}
    return reasons.get(column_type, _CONSTANT if len(levels) == 1 else None)


def _are_dates(values: Floats, by_name: bool) -> bool:
    """Such as 20230105 or 202301; or, under a name for a date, as spreadsheets and Unix count time."""
    low, high = values.min(), values.max()
    if by_name and any(least < low and high < most for least, most in [(15_000, 75_000), (1e8, 5e9), (1e11, 5e12)]):
        return True
    for scale in (1, 100, 10**6, 10**8):
        months, day = values // scale, values * 100 // scale % 100 if scale > 1 else 1
        is_real = (months % 100 >= 1) & (months % 100 <= 12) & (day >= 1) & (day <= 31) & (values == np.rint(values))
        if months.min() > 190_000 and months.max() < 210_000 and is_real.all():
            return by_name or len(np.unique(values)) >= 3
    return False


def _flaw_by_name(values: Floats, said: set[str]) -> str | None:
    """A name counts only where the values bear it out: `phone` may also count calls."""
    is_distinct = len(np.unique(values)) >= 0.9 * len(values)
    if "phone" in said and np.median(values) >= 10**6:
        return "a phone number, by its name"
    if "postcode" in said and np.median(values) >= 100:
        return "a postcode, by its name"
    if "index" in said and is_distinct:
        return "a saved index"
    if "code" in said or ("serial" in said and "amount" not in said and is_distinct and len(values) > 2):
        return "a code, by its name"
    return None


def _are_ids(values: Floats, typed: list[Typed], place: int) -> bool:
    """Distinct whole numbers that are not round, and are either very long, or lead a table of far smaller numbers."""
    if len(values) < _LEAST_ROWS or len(np.unique(values)) < 0.9 * len(values) or np.mean(values % 100 == 0) > 0.3:
        return False
    digits = np.floor(np.log10(np.maximum(values, 1))).astype(int) + 1
    usual = int(np.bincount(digits).argmax())
    share = np.mean(digits == usual)
    if usual >= 9 and share >= 0.85:
        return True
    if any(each.type == "number" for each in typed[:place]):
        return False
    others = [
        np.nanmedian(np.abs(np.append(each.column.values[:200], 0)))
        for each in typed[place + 1 :][:200]
        if each.type == "number"
    ]
    is_sorted = np.mean(np.diff(values) >= 0) >= 0.9
    return bool(
        np.median(values) > 100 * max(others, default=np.inf)
        and place == 0
        and ((usual >= 6 and share >= 0.5) or (usual >= 4 and is_sorted))
    )
