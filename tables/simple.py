"""Converts, many at a time, the columns of text whose every cell is a number in its simplest spelling, or missing.

That is most columns, and they come out as the full census would have it, ten times sooner.
"""

import re

import numpy as np

from kume.tables.engine import Engine, fetch_columns
from kume.tables.spelling import NUMBER

_HEAD_ROWS = 200
_WHOLE = r"-?(0|[1-9]\d{0,14})"  # no leading zero and not too long, so never a code
_SPELLINGS = {"": _WHOLE} | {mark: rf"{_WHOLE}([{mark}]\d+([eE][+-]?\d\d?)?)?" for mark in ".,"}


def simple_numbers(
    engine: Engine, rows: int, sources: list[str], missing: list[str], decimal: str | None
) -> dict[str, tuple[np.ndarray, str]]:
    """Each such column's values, and the decimal mark that it shows, if any."""
    if not sources:
        return {}
    head = engine.execute(f"SELECT {', '.join(sources)} FROM cells LIMIT {min(rows, _HEAD_ROWS)}").fetchall()
    shown = {
        source: mark
        for source, cells in zip(sources, zip(*head, strict=True), strict=True)
        if (mark := _mark_of({cell for cell in cells if cell and cell.lower() not in missing}, decimal)) is not None
    }
    conversions = {
        source: f"""CASE WHEN regexp_full_match({source}, '{_SPELLINGS[mark]}')
            THEN {f"replace({source}, ',', '.')" if mark == "," else source}::DOUBLE
            WHEN list_contains($marks, lower(coalesce({source}, ''))) THEN 'NaN'::DOUBLE ELSE 'inf'::DOUBLE END"""
        for source, mark in shown.items()
    }
    converted = fetch_columns(engine, rows, conversions, {"marks": missing})
    return {source: (values, shown[source]) for source, values in converted.items() if not np.isinf(values).any()}


def _mark_of(cells: set[str], decimal: str | None) -> str | None:
    """None unless the cells are simple, and one of them shows that their mark does not separate thousands."""
    for mark, spelling in _SPELLINGS.items():
        if all(map(re.compile(spelling, re.ASCII).fullmatch, cells)):
            rival = re.compile(NUMBER["," if mark == "." else "."], re.ASCII)
            is_certain = not mark or (decimal in (None, mark) and not all(map(rival.fullmatch, cells)))
            return mark if is_certain else None
    return None
