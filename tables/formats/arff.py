"""Reads Weka's ARFF, whose header gives each column's type."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from kume.algorithms.specs.errors import Malformed, counted, listing
from kume.tables.cells import Cells, Frame, column_names
from kume.tables.limits import check_shape

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_BEFORE_COMMENT = re.compile(rf"""(?:{_QUOTED}|[^%'"]++)*+""")
_BEFORE_COMMA = re.compile(rf"""((?:{_QUOTED}|[^,'"]++)*+),""")
_WORD = re.compile(rf"""(?:{_QUOTED}|[^\s'"]++)++""")
_ATTRIBUTE = re.compile(rf"@attribute\s++({_QUOTED}|[^\s{{]++)\s*+(\{{.*\}}|\w.*)", re.IGNORECASE)
_SPARSE_CELL = re.compile(r"([0-9]{1,9})\s++(.+)")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_NUMERIC = "numeric", "real", "integer"

type _Lines = Iterator[tuple[int, str]]


class _Attribute(NamedTuple):
    name: str
    is_numeric: bool
    levels: list[str] | None  # of a nominal one


def read_arff(text: bytearray) -> Frame:
    lines = _lines(text)
    attributes = [_attribute(number, line) for number, line in _declarations(lines)]
    if not attributes:
        raise Malformed("the ARFF file declares no @attribute")
    data = list(lines)
    check_shape(len(data), len(attributes))
    # A sparse row leaves out its zeros, and the first level of a nominal attribute counts as zero.
    zeros = ["0" if each.is_numeric else each.levels[0] if each.levels else None for each in attributes]
    numbers, rows = [number for number, _ in data], [_row(number, line, zeros) for number, line in data]
    columns = [_cells(each, [row[place] for row in rows], numbers) for place, each in enumerate(attributes)]
    names = column_names([each.name for each in attributes])
    return Frame(names, columns, len(rows), {"format": "arff"}, lambda row: f"line {numbers[row]}")


def _lines(text: bytearray) -> _Lines:
    """Without comments and blank lines. In those that it gives, every quote is closed."""
    for number, line in enumerate(text.decode().split("\n"), 1):
        found = _BEFORE_COMMENT.match(line)
        if not found or line[found.end() : found.end() + 1] not in ("", "%"):
            raise Malformed(f"line {number}: a quote is never closed")
        if content := found[0].strip():
            yield number, content


def _declarations(lines: _Lines) -> _Lines:
    """Takes lines up to @data. A list of levels may run over several."""
    declarations: list[tuple[int, list[str]]] = []
    for number, line in lines:
        if line.lower() == "@data":
            return ((number, " ".join(parts)) for number, parts in declarations)
        if declarations and not line.startswith("@"):
            declarations[-1][1].append(line)
        elif not line.lower().startswith("@relation"):
            declarations.append((number, [line]))
    raise Malformed("the ARFF file has no @data line")


def _attribute(number: int, line: str) -> _Attribute:
    if not (found := _ATTRIBUTE.fullmatch(line)):
        raise Malformed(f"line {number} must be @attribute, a name and a type")
    name, kind = _unquoted(found[1]), found[2]
    if kind.startswith("{"):
        return _Attribute(name, False, [_unquoted(each) for each in _split(kind[1:-1])])
    if (kind := re.split(r"\W", kind)[0].lower()) not in (known := (*_NUMERIC, "string", "date")):
        raise Malformed(f"line {number}: the type {kind[:40]!r} cannot be read; use {listing(known)} or {{levels}}")
    return _Attribute(name, kind in _NUMERIC, None)


def _split(line: str, by_spaces_too: bool = True) -> list[str]:
    cells = _BEFORE_COMMA.findall(line + ",") if "'" in line or '"' in line else line.split(",")
    return _WORD.findall(line) if len(cells) == 1 and by_spaces_too else [cell.strip() for cell in cells]


def _row(number: int, line: str, zeros: list[str | None]) -> list[str | None]:
    if not (line.startswith("{") and line.endswith("}")):
        cells = _split(line.removesuffix(","))
        if len(cells) != len(zeros):
            found = f"line {number} has {counted(len(cells), 'value')}"
            raise Malformed(f"{found}, but the header declares {counted(len(zeros), 'attribute')}")
        return [_value(cell) for cell in cells]
    row = zeros.copy()
    for cell in filter(None, _split(line[1:-1], by_spaces_too=False)):
        if not (pair := _SPARSE_CELL.fullmatch(cell)) or int(pair[1]) >= len(row):
            raise Malformed(f"line {number}: {cell[:60]!r} must be a position below {len(row)} and a value")
        row[int(pair[1])] = _value(pair[2])
    return row


def _value(cell: str) -> str | None:
    return None if cell in ("?", "") else _unquoted(cell)


def _unquoted(cell: str) -> str:
    if not cell.startswith(("'", '"')) or cell[0] != cell[-1]:
        return cell
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), cell[1:-1])


def _cells(attribute: _Attribute, values: Sequence[str | None], lines: list[int]) -> Cells:
    def refusal(row: int, expected: str) -> Malformed:
        return Malformed(f"line {lines[row]}, column {attribute.name!r}: {str(values[row])[:60]!r} is not {expected}")

    if attribute.is_numeric:
        numbers = np.empty(len(values))
        for row, value in enumerate(values):
            try:
                numbers[row] = np.nan if value is None else float(value)
            except ValueError:
                raise refusal(row, "a number") from None
        return Cells(numbers=numbers)
    if attribute.levels is None:
        return Cells(pa.array(values, "str"))
    if unknown := set(values) - {None, *attribute.levels}:
        first = next(row for row, value in enumerate(values) if value in unknown)
        raise refusal(first, f"one of {listing(map(repr, attribute.levels))}")
    return Cells(pa.array(values, "str"), type="category")
