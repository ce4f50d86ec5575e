"""Reads dates and times, as days since 1970."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kume.algorithms.arrays import Floats
from kume.tables.cells import Arrow

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_NAME, _YEAR = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?", r"(?P<year>\d{4}|\d\d)"
_DAY, _WEEKDAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?", r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME = (
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt|(?P<zone_sign>[+-])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?"
)
_DAY_FIRST, _MONTH_FIRST, _COMPACT, *_CERTAIN = (
    rf"^{_WEEKDAY}{date}(?:[t ,]+{_TIME})?$"
    for date in (
        rf"(?P<day>\d\d?)[-/.](?P<month>\d\d?)[-/.]{_YEAR}",
        rf"(?P<month>\d\d?)[-/](?P<day>\d\d?)[-/]{_YEAR}",
        r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)?",
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        r"(?P<year>\d{4})[-/](?P<month>0\d|1[0-2])",
        rf"{_DAY}[- /]?{_NAME}[- /,]*{_YEAR}",
        rf"{_NAME}[- ](?:{_DAY}[, ]+)?(?P<year>\d{{4}})",
    )
)
_CERTAIN.append(f"^{_TIME}$")
ANY_DATE = re.sub(r"\?P<\w+>", "?:", "|".join([_DAY_FIRST, *_CERTAIN]))


def read_dates(cells: Arrow, day_first: bool | None) -> tuple[Floats, bool | None]:
    """NaN for a cell that is no date, and infinity if the column leaves the order of its day and month open.

    Also gives whether the day comes first, if that matters and is known.
    """
    cells, days = pc.utf8_lower(cells), np.full(len(cells), np.nan)
    for form in (*_CERTAIN, _COMPACT):
        days = np.fmax(days, _days(cells, form))
    by_day, by_month = _days(cells, _DAY_FIRST), _days(cells, _MONTH_FIRST)
    if np.array_equal(by_day, by_month, equal_nan=True):
        return np.fmax(days, by_day), None
    if day_first is None and (lead := int(np.isnan(by_month).sum()) - int(np.isnan(by_day).sum())):
        day_first = lead > 0
    return np.fmax(days, np.abs(by_day) + np.inf if day_first is None else by_day if day_first else by_month), day_first


def _days(cells: Arrow, form: str) -> Floats:
    found = pc.extract_regex(cells, form)
    if found.null_count == len(found):
        return np.full(len(found), np.nan)
    parts = dict(zip(found.type.names, found.flatten(), strict=True))

    def number(name: str, absent: float = 0) -> Floats:
        text = parts.get(name, pa.nulls(len(found), pa.string()))
        digits = pc.if_else(pc.ascii_is_decimal(pc.utf8_slice_codeunits(text, 0, 1)), text, None).cast(pa.float64())
        named = pc.add(pc.index_in(text, pa.array(_MONTHS)), 1)
        return np.asarray(pc.coalesce(digits, named.cast(pa.float64())).fill_null(absent))

    year, month, day, hour = number("year", 1970), number("month", 1), number("day", 1), number("hour")
    year = year + np.select([year < 69, year < 100], [2000, 1900])  # as strptime reads two digits
    first, following = (
        (12 * (year - 1970) + month - back).astype(int).astype("M8[M]").astype("M8[D]") for back in (1, 0)
    )
    half, zone_sign = (np.asarray(parts[name].fill_null("")) for name in ("half", "zone_sign"))
    hour = np.where(half == "", hour, hour % 12 + 12 * (half == "pm"))
    zone = np.where(zone_sign == "-", -1, 1) * (number("zone_hour") + number("zone_minute") / 60)
    days = first.astype(float) + day - 1 + (hour - zone + number("minute") / 60 + number("second") / 3600) / 24
    is_real = (month >= 1) & (month <= 12) & (day >= 1) & (day <= (following - first).astype(float))
    return np.where(np.asarray(found.is_valid()) & is_real, days, np.nan)
