"""Numbers such as −999 that stand for missing values, whether they came as text or typed."""

import re
from collections import Counter
from collections.abc import Collection

import numpy as np

from kume.algorithms.specs.errors import InvalidInput, listing
from kume.algorithms.specs.table import Column
from kume.tables.cells import Frame
from kume.tables.options import ReadOptions

_NINES = re.compile(r"-?99+(\.9+)?")


def without_stand_ins(numbers: dict[str, np.ndarray], frame: Frame, options: ReadOptions) -> dict[str, Column]:
    """Also refuses infinity."""
    for name, values in {} if frame.is_finite else numbers.items():
        if (infinite := np.isinf(values)).any():
            place = frame.place(int(np.nonzero(infinite)[0][0]))
            raise InvalidInput(f"{place}, column {name!r} is infinite; correct it or leave it empty", "data")
    decimal = frame.read_as.get("decimal", ".")
    marks = _numbers_among(options.missing_values, decimal)
    columns = {name: Column(values).without(marks) for name, values in numbers.items()}
    frame.is_finite &= not marks
    plain = {name: each.values for name, each in columns.items() if each.values.ndim == 1 and not frame.is_bare}
    for value, names in _find(plain, _numbers_among(options.not_missing, decimal)).items():
        columns |= {name: columns[name].without([value]) for name in names}
        frame.warnings.append(
            f"{value:.15g} lies far from the other values of {listing(map(repr, names))}, so it is read as missing; "
            f"set not_missing={value:.15g} if it is a true value."
        )
    return columns


def _numbers_among(entries: Collection[str], decimal: str) -> list[float]:
    """A comma parts an option's entries, unless it is the table's decimal mark within one number."""
    is_one = re.compile(r"-?\d+,\d+" if decimal == "," else "").fullmatch
    parts = [part for entry in entries for part in ([entry.replace(",", ".")] if is_one(entry) else entry.split(","))]
    return [float(part) for part in parts if re.fullmatch(r" *[+-]?\d+(\.\d*)?([eE][+-]?\d+)? *", part, re.ASCII)]


def _find(columns: dict[str, np.ndarray], kept: Collection[float]) -> dict[float, list[str]]:
    """Each with its columns. It is all nines, or whole and negative; it lies farther from a column's other values than
    they span; and it lies apart in another column too, unless it is as telling as −999."""
    ends = [(name, float(end.reduce(values))) for name, values in columns.items() for end in (np.fmin, np.fmax)]
    suspects = [
        (name, end) for name, end in ends if end not in kept and (_has_nines(end) or (end < 0 and end.is_integer()))
    ]
    recurring = Counter(end for _, end in set(suspects))
    far, apart = set(), []
    for name, end in suspects:
        others = (
            columns[name][(columns[name] != end) & ~np.isnan(columns[name])]
            if recurring[end] > 1 or end <= -999
            else ()
        )
        if len(np.unique(others[:1000])) > 2:
            is_far = np.abs(np.subtract(others, end)).min() > np.ptp(others)
            far |= {end} if is_far else set()
            apart += [(name, end)] if is_far or end < -1 < np.min(others) else []
    found = {end: [name for name, own in apart if own == end] for end in sorted(far)}
    return {end: names for end, names in found.items() if len(names) > 1 or (end <= -999 and _has_nines(end))}


def _has_nines(value: float) -> bool:
    return bool(_NINES.fullmatch(f"{value:.15g}"))
