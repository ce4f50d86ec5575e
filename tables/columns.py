"""Gives each column its type and its values. A few bad cells never turn numbers into text quietly."""

import re
import unicodedata
from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Flags, Floats
from kume.algorithms.specs.errors import InvalidInput
from kume.algorithms.specs.table import Column, ColumnType
from kume.tables.cells import Frame
from kume.tables.census import Census, are_few, take_censuses
from kume.tables.dates import read_dates
from kume.tables.numbers import holds_numbers, parse_numbers
from kume.tables.options import ReadOptions, declared_types
from kume.tables.spelling import missing_marks, plain_numbers
from kume.tables.stand_ins import without_stand_ins
from kume.tables.vectors import vectors_in

# Marks for a missing value that are also codes, and how the codes beside them look: EMEA and APAC, or Fe and Cu.
_CODES_LIKE = {"NA": r"(?!YES$|NO$|TRUE$|MALE$)[A-Z]{2,5}", "Na": r"(?!No$)[A-Z][a-z]?"}
_MOST_KEYWORDS = 200


class Typed(NamedTuple):
    column: Column
    type: ColumnType
    is_declared: bool  # by the user


def type_columns(frame: Frame, options: ReadOptions) -> list[Typed]:
    """Adds what it finds to the frame's `read_as` and warnings."""
    declared, marks = declared_types(options, frame.names), missing_marks(options)
    cells = dict(zip(frame.names, frame.columns, strict=True))
    types = {name: declared.get(name, each.type) for name, each in cells.items()}
    numbers, texts, shown = {}, {}, set[str]()
    for name, each in cells.items():
        may_be_numbers = types[name] in (None, "number")
        if (block := vectors_in(each, name, types[name], frame)) is not None:
            numbers[name] = block
        elif may_be_numbers and each.numbers is not None and each.text is None:
            numbers[name] = each.numbers
        elif may_be_numbers and each.numbers is None and (plain := plain_numbers(each.as_text(), marks, options.mark)):
            numbers[name], shown = plain[0], shown | set(plain[1])
        else:
            texts[name] = each._replace(text=each.as_text()) if each.text is None or not may_be_numbers else each
    censuses = take_censuses(texts, marks, frame)
    amounts = [
        each for each in censuses if types[each.name] == "number" or (not types[each.name] and holds_numbers(each))
    ]
    numbers |= parse_numbers(amounts, shown, frame, options)
    found = without_stand_ins(numbers, frame, options)

    words = {name: cells[name]._replace(text=cells[name].as_text()) for name in texts if name not in found}
    if any(texts[name].numbers is not None for name in words):  # typed numbers among words are words too
        censuses = take_censuses(words, marks, frame)
    is_na_missing = "na" in missing_marks(options, ()) or any(each.has("NA") for each in amounts)
    for census in (each for each in censuses if each.name in words):
        found[census.name] = _levels(census, types[census.name], is_na_missing, options)
    return [Typed(found[name], _type_of(found[name], types[name]), name in declared) for name in frame.names]


def _type_of(column: Column, declared: ColumnType | None) -> ColumnType:
    if column.levels is None:
        return "number" if column.values.ndim == 1 else "vector"
    if declared in ("category", "text") or column.times is not None:
        return declared or "datetime"
    present = int(np.count_nonzero(column.values >= 0))
    return "category" if len(column.levels) <= max(min(12, present - 1), present // 2) else "text"


def _levels(census: Census, declared: ColumnType | None, is_na_missing: bool, options: ReadOptions) -> Column:
    cells = [unicodedata.normalize("NFC", cell) for cell in census.spelled.cells.to_pylist()]
    is_missing = census.spelled.is_missing | np.array([cell in options.missing_values for cell in cells])
    for mark, code in _CODES_LIKE.items():
        others = [] if is_na_missing or mark not in cells else np.array(cells, object)[~is_missing].tolist()
        if others and all(re.fullmatch(code, cell) for cell in others):
            is_missing &= ~(is_mark := np.array(cells, object) == mark)
            census.warn(is_mark, f"is read as a code like the others; set missing_values={mark} if it means missing")
    if (days := _days(census, declared, is_missing, options)) is not None:
        is_missing |= np.isnan(days)
    elif not declared and len(cells) <= _MOST_KEYWORDS:
        cells = _respelled(cells, census)
    levels, marks = dict[str, int](), {"": -1}
    codes = np.array(
        [
            marks.setdefault(cell, -1 - len(marks)) if missing else levels.setdefault(cell, len(levels))
            for cell, missing in zip(cells, is_missing.tolist(), strict=True)
        ],
        np.int32,
    )
    if days is not None:
        days = np.where(np.isinf(days), np.nan, days)[~is_missing][np.unique(codes[~is_missing], return_index=True)[1]]
    return Column(codes[census.codes], list(levels), list(marks), days)


def _respelled(cells: list[str], census: Census) -> list[str]:
    """A rare `Yes` or `yes.` among many a `yes` is a slip of the hand."""
    folded = [unicodedata.normalize("NFKC", cell).casefold().removesuffix(".") or cell for cell in cells]
    commonest = {folded[place]: place for place in np.argsort(census.counts).tolist()}
    for place, usual in enumerate(map(commonest.__getitem__, folded)):
        if 10 * census.counts[place] <= census.counts[usual] and cells[place] != cells[usual]:
            remark = f"is read as {cells[usual]!r}; set types={census.name}:category to keep them apart"
            census.warn(np.arange(len(cells)) == place, remark)
            cells[place] = cells[usual]
    return cells


def _days(census: Census, declared: ColumnType | None, is_missing: Flags, options: ReadOptions) -> Floats | None:
    """None unless the column holds dates."""
    present, unlike = census.count(~is_missing), census.count(~is_missing & ~census.spelled.is_date)
    if declared != "datetime" and (declared or not present or not are_few(unlike, present)):
        return None
    days, day_first = read_dates(census.spelled.cells, options.day_first)
    strays = np.isnan(days) & ~is_missing
    if not are_few(census.count(strays), present):
        if declared:
            raise InvalidInput(f"{census.at(strays)} is not a date; write it as 2024-03-05", "types")
        return None
    for stray in np.flatnonzero(strays)[:5]:
        census.warn(np.arange(len(days)) == stray, "is not a date, so it is read as missing")
    if day_first is not None:
        census.frame.read_as.setdefault("day_first", day_first)
    return days
