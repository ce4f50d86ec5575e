"""Decides which columns of text are numbers, and how they are written."""

import numpy as np

from kume.algorithms.arrays import Flags, Floats
from kume.algorithms.specs.errors import InvalidInput
from kume.tables.cells import Frame
from kume.tables.census import Census, are_few
from kume.tables.names import names_a_code
from kume.tables.options import ReadOptions

_LEAST_GROUPED = 5
_MOST_NAMED = 10


def holds_numbers(census: Census) -> bool:
    spelled, frame = census.spelled, census.frame
    words = census.count(strays := _strays(census, spelled.is_number()))
    present = census.count(~spelled.is_missing) + (0 if census.typed is None else int(np.sum(~np.isnan(census.typed))))
    if not present:
        return not census.has("NA")  # as text it keeps that mark, which a fitted job may know as a value
    if not words:  # leading zeros make a code only of whole numbers
        return frame.is_bare or not spelled.is_code.any() or bool(_own_mark(census))
    if 2 * present < frame.rows or (words < present and names_a_code(census.name)):
        return False
    if 10 * words >= 9 * present:
        if 2 * census.count(spelled.has_fraction & ~spelled.is_date) > present:
            census.warn(spelled.has_fraction, "has other characters beside its number, so the column is read as text")
        return False
    if are_few(words, present) or (frame.is_bare and 2 * words <= present):
        return True  # and parsing it will name the cells
    if 2 * words <= present or np.sum(spelled.is_number()) > 12:
        remark = (
            f"is text, like {words - 1:,} more cells among {present - words:,} numbers, so the column is read as text"
        )
        census.warn(strays, f"{remark}. If such cells mean that a value is missing, add them to missing_values")
    return False


def parse_numbers(censuses: list[Census], shown: set[str], frame: Frame, options: ReadOptions) -> dict[str, Floats]:
    """`shown` are the decimal marks of the table's other columns."""
    marks = {each.name: options.mark or _own_mark(each) for each in censuses}
    shown = shown | set("".join(marks.values()))
    usual = min(shown) if len(shown) == 1 else _likely_mark([each for each in censuses if not marks[each.name]], frame)
    if len(shown) == 1 or (not shown and (usual == "," or "delimiter" in frame.read_as)):
        frame.read_as["decimal"] = usual
    parsed, bad = {}, []
    for census in censuses:
        values = census.spelled.as_point if (marks[census.name] or usual) == "." else census.spelled.as_comma
        strays = np.flatnonzero(_strays(census, ~np.isnan(values)))
        bad += [census.at(np.arange(len(values)) == stray) for stray in strays[:3]]
        if unit := max(census.spelled.units.unique().to_pylist()):
            frame.warnings.append(f"The unit in {census.name!r} is dropped: 12 {unit} is read as 12.")
        parsed[census.name] = np.fmax(values[census.codes], np.nan if census.typed is None else census.typed)
    if bad:
        found = "; ".join(bad[:_MOST_NAMED]) + f" and {len(bad) - _MOST_NAMED} more" * (len(bad) > _MOST_NAMED)
        fix = (
            "make it null" if frame.is_bare else "add it to missing_values if it means missing, or set types=NAME:text"
        )
        raise InvalidInput(f"{found} {'are' if bad[1:] else 'is'} text among numbers; correct each, or {fix}", "data")
    return parsed


def _strays(census: Census, is_number: Flags) -> Flags:
    """The cells that are not numbers in the column's usual unit. Only a percentage must always show its unit."""
    if is_number.any() and len(kinds := census.spelled.units.unique().to_pylist()) > 1:
        units = np.asarray(census.spelled.units)
        usual = max(filter(None, kinds), key=lambda unit: census.count(units == unit))
        is_number = is_number & ((units == usual) | (units == "") & ((usual != "%") | (census.spelled.as_point == 0)))
    return ~is_number & ~census.spelled.is_missing


def _own_mark(census: Census) -> str:
    """The one under which more of the column's cells are numbers, if either."""
    lead = census.count(np.isnan(census.spelled.as_comma)) - census.count(np.isnan(census.spelled.as_point))
    return "." if lead > 0 else "," if lead else ""


def _likely_mark(censuses: list[Census], frame: Frame) -> str:
    """For columns in which a mark always has three digits after it, as in 1,234 and 1.234."""
    doubtful = []
    for census in censuses:
        as_point, as_comma = np.abs(census.spelled.as_point), np.abs(census.spelled.as_comma)
        whole = as_point[as_point == as_comma]
        for mark, other, has_mark in ((".", ",", as_point < as_comma), (",", ".", as_point > as_comma)):
            if census.count(has_mark) >= _LEAST_GROUPED and 9 < whole.max(initial=0) < 1000:
                census.warn(has_mark, f"is read with a thousands separator; set decimal to {mark} if it is a fraction")
                return other
            # A point is a decimal mark, unless semicolons suggest a locale in which it is not.
            if has_mark.any() and (mark == "," or frame.read_as.get("delimiter") == ";"):
                doubtful.append(census.at(has_mark))
    if doubtful:
        either = "could have a decimal mark or a thousands separator"
        raise InvalidInput(f"{doubtful[0]} {either}; set decimal to . or ,", "decimal")
    return "."
