"""What a cell of text could mean, taken alone: a number under either decimal mark, a date, or nothing."""

import re
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kume.algorithms.arrays import Flags, Floats
from kume.algorithms.compute.threads import map_chunks
from kume.tables.cells import Arrow
from kume.tables.dates import ANY_DATE
from kume.tables.options import ReadOptions

MISSING_MARKS = (
    *("", "na", "n/a", "n.a.", "nan", "null", "<na>", "nat", "\\n", "?", "-", "–", "—"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"),
)
SPACES = " \t\n\u00a0\u202f\u200b\ufeff"
_CURRENCY = (
    r"[A-Z]{0,2}[$€£¥₺₹₩₽₪₫฿₴₦]|EUR|USD|GBP|CHF|JPY|CNY|TRY|TL|INR|[ACN][UAZ]D|BRL|MXN|RUB|PLN|CZK|HUF|[SND][EOK]K"
)
UNIT = (
    rf"{_CURRENCY}|%|°[CF]?|zł|Kč|Ft|kr\.?|Rs\.?|[kcm]?m[²³]?(?:/[hs])?|[kmµ]?g|[md]l|kWh?|lbs?|oz|ft|min|m?s|h|[KMG]B"
)
_AMOUNT = (
    rf"^(?P<open>\(?)(?P<sign>[+-]?)(?P<before>{_CURRENCY}|%)? ?(?P<inner>-?)"
    r"(?P<digits>[.,]?\d[\d.,'’ ]*?(?:[eE][+-]?\d+)?|(?i:inf|infinity))"
    rf" ?(?P<after>{UNIT}|[^ -~\pN])?(?P<close>[)-]?)$"
)
_PLAIN_FORMS = {0xA0: " ", 0x202F: " ", 0x2212: "-"} | {wide: chr(wide - 0xFEE0) for wide in range(0xFF01, 0xFF5F)}
_CERTAIN_FRACTION = re.compile(r"-?(?![1-9]\d{0,2}[.,]\d{3}$)\d+(?P<mark>[.,])\d+", re.ASCII)  # so, not 1,234
_HEAD_ROWS = 200


def _number(decimal: str, thousands: str) -> str:
    groups = "|".join(rf"[1-9]\d{{0,2}}({mark}\d{{3}})+" for mark in (f"[{thousands}]", "['’]", " "))
    whole = rf"(\d+|{groups}|[1-9]\d?([{thousands}]\d\d)+[{thousands}]\d{{3}})"  # the last is as in India
    return rf"^(({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?|(?i:inf|infinity))$"


class Spellings(NamedTuple):
    """One entry for each cell."""

    cells: Arrow  # without spaces around
    is_missing: Flags
    is_date: Flags
    is_code: Flags  # digits that are a name and not an amount: a leading zero, or more than a double can hold
    has_fraction: Flags  # and at most a word beside it
    units: Arrow
    as_point: Floats  # NaN if it is no number with that decimal mark
    as_comma: Floats

    def part(self, start: int, stop: int) -> Spellings:
        return Spellings._make(each[start:stop] for each in self)

    def is_number(self) -> Flags:
        return ~(np.isnan(self.as_point) & np.isnan(self.as_comma))


def missing_marks(options: ReadOptions, usual: Collection[str] = MISSING_MARKS) -> tuple[str, ...]:
    """In lower case. Numbers are left out, since they are matched by value."""
    added, kept = (
        [part.strip().lower() for entry in entries for part in (entry, *entry.split(","))]
        for entries in (options.missing_values, options.not_missing)
    )
    return tuple(mark for mark in (*usual, *added) if mark not in kept and not re.fullmatch(r"[-+\d.,]*\d", mark))


def spellings_of(cells: Arrow, missing: Collection[str] = MISSING_MARKS) -> Spellings:
    """`cells` is one array with no nulls, and `missing` is in lower case."""
    cells = pc.utf8_trim(cells, SPACES)
    is_odd = pc.match_substring_regex(cells, "[\u00a0\u202f\u2212\uff01-\uff5e]")
    mended = pa.array([each.translate(_PLAIN_FORMS) for each in cells.filter(is_odd).to_pylist()], cells.type)
    # Between groups of digits, any other character is a no-break space, whatever the encoding made of it.
    plain = pc.replace_substring_regex(pc.replace_with_mask(cells, is_odd, mended), r"\b[^ -~\p{Han}](\d{3})\b", r" \1")
    is_missing = flags(pc.is_in(pc.utf8_lower(plain), pa.array(missing, cells.type)))
    opening, sign, before, inner, digits, after, close = pc.extract_regex(plain, _AMOUNT).flatten()
    signs = pc.binary_join_element_wise(opening, sign, inner, close, pa.scalar("", cells.type))
    factors = np.array([1, 1, -1, -1, np.nan])[pc.index_in(signs, pa.array(["", "+", "-", "()"])).fill_null(4)]
    factors[is_missing] = np.nan

    def values(decimal: str, thousands: str) -> Floats:
        valid = pc.if_else(pc.match_substring_regex(digits, _number(decimal, thousands)), digits, None)
        bare = pc.replace_substring(pc.replace_substring_regex(valid, f"[{thousands}'’ ]", ""), ",", ".")
        return np.asarray(factors * np.asarray(bare.cast(pa.float64())))

    is_code = flags(pc.match_substring_regex(plain, r"^(0\d+|\d{16,})$")) & ~is_missing
    is_date = flags(pc.match_substring_regex(plain, ANY_DATE, ignore_case=True)) & ~is_missing
    has_fraction = flags(pc.match_substring_regex(plain, r"^[^\d\[{(]{0,8}[\d ]+([.,]\d{3})*[.,]\d+\D{0,12}$"))
    units = pc.binary_join_element_wise(before, after, pa.scalar("", cells.type)).fill_null("")
    return Spellings(cells, is_missing, is_date, is_code, has_fraction, units, values(".", ","), values(",", "."))


def plain_numbers(text: Arrow, missing: Collection[str], decimal: str | None) -> tuple[Floats, str] | None:
    """A shortcut for long columns whose every cell is missing, or is a number as programs write them.

    Gives what the spellings would, many times sooner, and the decimal mark if there is one.
    """
    head = text[:_HEAD_ROWS].to_pylist() if len(text) > _HEAD_ROWS else []
    shown = {found["mark"] for cell in head if cell and (found := _CERTAIN_FRACTION.fullmatch(cell))}
    if not head or len(shown) > 1 or (shown and decimal not in (None, *shown)):
        return None
    mark = "".join(shown)
    if mark == "." and missing == MISSING_MARKS:
        with suppress(pa.ArrowInvalid):
            return _as_doubles(text), mark
    text = pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(missing, text.type)), None, text)
    plain = rf"^-?\d+([{mark}]\d+([eE][+-]?\d+)?)?$" if mark else r"^-?(0|[1-9]\d{0,14})$"
    if not pc.all(pc.match_substring_regex(text, plain)).as_py():
        return None
    return _as_doubles(pc.replace_substring(text, ",", ".") if mark == "," else text), mark


def _as_doubles(text: Arrow) -> Floats:
    parts = map_chunks(lambda start, stop: text[start:stop].cast(pa.float64()), len(text), 1 << 16, quietly=True)
    return np.concatenate(parts)


def flags(answers: Arrow) -> Flags:
    return np.asarray(answers.fill_null(False))
