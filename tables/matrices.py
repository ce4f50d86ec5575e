"""Finds the matrix in a sheet, by its shape: with or without a header and row labels, a reading must be square."""

import re
from collections.abc import Iterator
from enum import IntEnum
from itertools import product, zip_longest
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kume.algorithms.arrays import Flags, Floats, Longs
from kume.algorithms.specs.errors import InvalidInput
from kume.algorithms.specs.recipe import Kind
from kume.tables.cells import Cells, Frame, Sheet, column_names
from kume.tables.layout import blank_among, cells_of_row, find_table
from kume.tables.limits import check_shape
from kume.tables.options import ReadOptions
from kume.tables.phylip import phylip_rows
from kume.tables.spelling import SPACES, flags, missing_marks
from kume.tables.squares import columns_by_label

_EMPTY = -1  # the place of a cell that the sheet lacks
_MOST_TITLES = 5


class Fit(IntEnum):
    """From the most believable to the least. The last two are refused later, by their cell."""

    RIGHT, NO_DIAGONAL, WRONG_DIAGONAL, GAPS = range(4)


class Layout(NamedTuple):
    """One way to read a sheet as a square."""

    fit: Fit
    titles: int
    header: list[str] | None
    labels: list[str] | None
    corner: str
    places: Longs  # of the square's cells
    rows: Longs  # of the sheet, one for each row of the square


class Grid:
    """A sheet's cells, each known by its place in one long column. So a layout is an array of places."""

    def __init__(self, sheet: Sheet, rows: Longs, options: ReadOptions) -> None:
        columns = [column.take(rows) for column in sheet.columns]
        pieces = [piece for column in columns for piece in pa.chunked_array(column.as_text()).chunks]
        text = pa.chunked_array([*pieces, pa.array([""])]).cast(pa.large_string()).combine_chunks()
        self._text, self._typed = pc.utf8_trim(text, SPACES), None
        marks = pa.array(missing_marks(options), pa.large_string())
        if any(column.numbers is not None for column in columns):
            typed = [np.full(len(rows), np.nan) if each.numbers is None else each.numbers for each in columns]
            self._typed = np.concatenate([*typed, [np.nan]])
        self.is_filled: Flags = ~flags(pc.is_in(pc.utf8_lower(self._text), marks))
        self.places: Longs = np.arange(len(columns) * len(rows)).reshape(len(columns), len(rows)).T

    def text(self, places: Longs) -> list[str]:
        return list(self._text.take(places % len(self._text)).to_pylist())

    def numbers(self, places: Longs) -> Floats:
        """Near enough to tell a layout by: the decimal mark is not yet known."""
        return np.array([_as_number(text) for text in self.text(places)])

    def has_words(self, places: Longs) -> bool:
        return bool((self.is_filled[places] & np.isnan(self.numbers(places))).any())

    def column(self, places: Longs) -> Cells:
        text = self._text.take(places % len(self._text)).cast(pa.string())
        if self._typed is None:
            return Cells(text, type="number")
        return Cells(pc.if_else(np.isnan(self._typed[places]), text, None), self._typed[places], type="number")


def _as_number(text: str) -> float:
    *groups, last = re.split("[.,]", text)
    try:
        return np.nan if "_" in text else float(".".join(["".join(groups), last]) if groups else last)
    except ValueError:
        return np.nan


def find_matrix(sheet: Sheet, options: ReadOptions, kind: Kind) -> Frame:
    """The half that a triangle lacks is left empty."""
    rows = np.flatnonzero(sheet.lines > (options.skip_rows or 0))
    rows = np.setdiff1d(rows, blank_among(sheet.columns, rows))
    rows = rows[: max(0, len(rows) - (options.skip_footer or 0))]
    if options.header is not False:
        rows = np.delete(rows, np.s_[1 : 1 + (options.skip_after_header or 0)])
    if not len(rows):
        return find_table(sheet, options)
    if gathered := _as_phylip(sheet, rows, options):
        plain = options.model_copy(update={"header": False, "row_names": True, "skip_rows": 0})
        frame = _find_square(gathered, np.arange(len(gathered.lines)), plain, kind)
        if frame:
            frame.read_as["skip_rows"] = int(sheet.lines[rows[0]]) - 1
            return frame
    # With notes or other columns around it, a matrix is found as any table is.
    return _find_square(sheet, rows, options, kind) or find_table(sheet, options)


def _as_phylip(sheet: Sheet, rows: Longs, options: ReadOptions) -> Sheet | None:
    """With one row to a line, and no count."""
    count = " ".join(cells_of_row(sheet, rows[0])).strip()
    if not count.isdecimal() or len(count) > 9 or options.header or options.row_names is False:
        return None
    columns = [column.take(rows[1:]).as_text() for column in sheet.columns]
    lines = [line.split() for line in pc.binary_join_element_wise(*columns, " ").to_pylist()]
    if not all(lines) or all(words[-1] == count and words[0].isdigit() for words in lines):
        return None  # the count is the top of a triangle's diagonal
    if not (found := phylip_rows(int(count), lines)):
        return None
    starts, cells = zip(*found, strict=True)
    columns = [Cells(pa.array(column, pa.string())) for column in zip_longest(*cells)]
    return Sheet(columns, sheet.lines[rows[1:]][list(starts)], np.array(list(map(len, cells))), sheet.read_as)


def _find_square(sheet: Sheet, rows: Longs, options: ReadOptions, kind: Kind) -> Frame | None:
    if len(sheet.columns) > 2 * len(rows) + 100 or len(rows) > len(sheet.columns) + _MOST_TITLES + 2:
        return None
    grid = Grid(sheet, rows, options)
    layouts = sorted(_layouts(grid, options, kind), key=lambda layout: layout[:2])
    if not layouts:
        return None
    best, *rivals = (layout for layout in layouts if layout[:2] == layouts[0][:2])
    if rivals and best.fit <= Fit.NO_DIAGONAL:
        option = "header" if (best.header is None) != (rivals[0].header is None) else "row_names"
        raise InvalidInput(
            f"this could be {_described(best)}, or {_described(rivals[0])}; set {option} to true or false", option
        )
    size, lines = len(best.places), sheet.lines[rows]
    check_shape(size, size)
    names, columns = best.header or best.labels or [""] * size, [grid.column(places) for places in best.places.T]
    if best.labels:
        names, columns = [best.corner, *names], [Cells(pa.array(best.labels), type="text", is_index=True), *columns]
    read_as = sheet.read_as | {"header": bool(best.header), "row_names": bool(best.labels)}
    read_as["skip_rows"] = int(lines[best.titles]) - 1
    warnings = [f"Skipped line {line}, above the matrix. Set skip_rows to keep it." for line in lines[: best.titles]]
    return Frame(
        column_names(names),
        columns,
        size,
        read_as,
        lambda row: f"line {lines[best.rows[row]]}",
        sheet.warnings + warnings,
    )


def _described(layout: Layout) -> str:
    header, labels = "a header" if layout.header else "no header", "row labels" if layout.labels else "no row labels"
    return f"a matrix of {len(layout.places)} rows with {header} and {labels}"


def _layouts(grid: Grid, options: ReadOptions, kind: Kind) -> Iterator[Layout]:
    choices = [(False, True) if given is None else (given,) for given in (options.header, options.row_names)]
    for titles, top in enumerate(grid.places[: _MOST_TITLES + 1]):
        for has_header, has_labels in product(*choices):
            yield from _layouts_with(grid, titles, has_header, has_labels, options, kind)
        cells = grid.text(top[grid.is_filled[top]])
        is_count = cells == [str(len(grid.places) - titles - 1)]
        is_title = (len(cells) == 1 and grid.has_words(top)) or "".join(cells).startswith("#")
        if options.skip_rows is not None or not (is_count or is_title):
            return


def _layouts_with(
    grid: Grid, titles: int, has_header: bool, has_labels: bool, options: ReadOptions, kind: Kind
) -> Iterator[Layout]:
    rows = np.arange(titles + has_header, len(grid.places))
    top, side, body = grid.places[titles], grid.places[rows, 0], grid.places[titles + has_header :, int(has_labels) :]
    if not body.size or grid.has_words(body[0]) or grid.has_words(body[:, 0]):
        return
    header, labels = grid.text(top) if has_header else None, grid.text(side) if has_labels else None
    while header and not header[-1]:
        header.pop()
    if header and header[0].startswith("#"):  # as numpy writes a header
        header = [name for name in (header[0].removeprefix("#").strip(), *header[1:]) if name]
    corner = header.pop(0) if header and labels and len(header) == len(labels) + 1 else None
    if corner and not grid.has_words(top[:1]) and not (options.header or options.row_names):
        return  # no program writes a number there, so it is the first cell of the matrix
    if not all(header or []) or not all(labels or []):
        return
    edges = (header, top, options.header), (labels, side, options.row_names)
    numerals = [names for names, places, is_given in edges if names and not is_given and not grid.has_words(places)]
    if any(len(set(names)) < len(names) for names in numerals):
        return
    could_be_values = header != labels and not all(name.isdigit() for names in numerals for name in names)
    # R prints a triangle without the first row and the last column, which would be empty.
    if header and labels and header[1:] == labels[:-1] and header[0] not in labels:
        header = labels = [header[0], *labels]
    for places, own_rows in _squares(grid, body, rows, len(header or labels or [])):
        order = columns_by_label(header, labels) if header and labels else None
        fit = _judged(grid, places if order is None else places[:, order], kind)
        if (labels and len(labels) != len(places)) or (could_be_values and fit != Fit.RIGHT):
            continue
        is_unnamed = not header and (not labels or numerals)
        if fit == Fit.NO_DIAGONAL and is_unnamed and _has_level_edge(grid, places):
            continue
        yield Layout(fit, titles, header, labels, corner or "", places, own_rows)


def _squares(grid: Grid, body: Longs, rows: Longs, named: int) -> Iterator[tuple[Longs, Longs]]:
    """The ways to lay the body out as a square, with as many rows as are `named`, if any are."""
    filled = grid.is_filled[body]
    counts, height = filled.sum(axis=1), len(body)
    ends = np.where(counts > 0, body.shape[1] - filled[:, ::-1].argmax(axis=1), 0)
    is_lower, is_upper = (ends <= np.arange(height) + 1).all(), (counts + np.arange(height) <= height).all()
    is_packed = height > 1 and (ends == counts).all() and (np.diff(counts) == -1).all()  # upper, and flush left
    # A triangle with no diagonal has an empty row, which without a label is no row of the sheet.
    for size in (height, height + 1) if counts.all() and (is_lower or is_upper) else (height,):
        if named not in (0, size) or not size - 1 <= ends.max() <= size:
            continue
        places, first = np.full((size, size), _EMPTY), size - height if is_lower else 0
        for row, end in enumerate(ends.tolist()):
            start = size - end if is_packed else 0
            places[first + row, start : start + end] = body[row, :end]
        if ends.max() == size or not grid.is_filled[places.diagonal()].any():
            yield places, rows[np.clip(np.arange(size) - first, 0, height - 1)]


def _judged(grid: Grid, places: Longs, kind: Kind) -> Fit:
    filled = grid.is_filled[places]
    copies = (filled.astype(np.int8) + filled.T)[~np.eye(len(filled), dtype=np.bool_)]  # 1 in a triangle, 2 in a square
    if not (copies == copies.max(initial=1)).all() or filled.diagonal().any() != filled.diagonal().all():
        return Fit.GAPS
    if not filled.diagonal().any():
        return Fit.NO_DIAGONAL
    diagonal = grid.numbers(places.diagonal())
    some = np.concatenate([diagonal, grid.numbers(places[0]), grid.numbers(places[-1])])
    expected = 0 if kind == "distances" else np.fmax.reduce(some)
    is_right = np.isclose(diagonal, expected, 0, 1e-4 * np.abs(some[np.isfinite(some)]).max(initial=0)).all()
    return Fit.RIGHT if is_right else Fit.WRONG_DIAGONAL


def _has_level_edge(grid: Grid, places: Longs) -> bool:
    """Whether this is a triangle whose longest side is mostly one value, and so is its diagonal after all."""
    sides = [side for side in (places.diagonal(1), places.diagonal(-1)) if grid.is_filled[side].any()]
    return len(sides) == 1 and bool(2 * np.unique_counts(grid.numbers(sides[0])).counts.max() > len(sides[0]))
