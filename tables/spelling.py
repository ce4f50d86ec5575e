"""How numbers and missing values are written. The patterns suit both Python and DuckDB."""

import re

MISSING_MARKS = (
    *("", "na", "n/a", "n.a.", "nan", "null", "?", "-", "–", "—"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"),
)
SPACES = " \t\u00a0\u202f\u200b\ufeff"
UNIT_SIGNS = "[$€£¥₺%]"


def _number(decimal: str, thousands: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands}'’ ]\d{{3}})+|[1-9]\d?([{thousands}]\d\d)+[{thousands}]\d{{3}})"
    return rf"[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?|[+-]?(?i:inf|infinity)"


NUMBER = {".": _number(".", ","), ",": _number(",", ".")}
# Digits that are a name and not an amount: a leading zero, or more than a double can hold.
CODE = r"0\d+|\d{16,}"

_ANY_NUMBER = re.compile(f"{NUMBER['.']}|{NUMBER[',']}", re.ASCII)
_PLAIN_FRACTION = re.compile(r"-?\d+\.\d+([eE][+-]?\d+)?", re.ASCII)


def is_missing(cell: str) -> bool:
    return cell.strip(SPACES).lower() in MISSING_MARKS


def is_number(cell: str) -> bool:
    bare = re.sub(f"{UNIT_SIGNS}|^\\(|\\)$", "", cell.strip(SPACES).replace("−", "-"))
    return bool(_ANY_NUMBER.fullmatch(re.sub(f"[{SPACES}]", " ", bare).strip()))


def are_plain_fractions(cells: list[str]) -> bool:
    """Whether cells are written as a program writes floats, with a point that cannot be a thousands separator."""
    filled = [cell.strip() for cell in cells if cell]
    fractions = [cell for cell in filled if _PLAIN_FRACTION.fullmatch(cell)]
    certain = any(not re.fullmatch(NUMBER[","], cell) for cell in fractions)
    return certain and all(_PLAIN_FRACTION.fullmatch(cell) or cell.lstrip("-").isdigit() for cell in filled)
