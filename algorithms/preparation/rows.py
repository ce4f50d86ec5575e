"""Lays a table's columns side by side, and chooses the rows that can be clustered."""

from itertools import groupby

import numpy as np

from kume.algorithms.arrays import Floats, Ints, Longs
from kume.algorithms.compute.kernel import kernel
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.preparation.steps import Preparation
from kume.algorithms.specs.errors import InvalidInput, counted
from kume.algorithms.specs.recipe import Recipe
from kume.algorithms.specs.table import Column, Table, block_of

LARGEST = 1e100  # squares, and sums of many, must stay finite
_LIGHTEST, _HEAVIEST = 1e-15, 1e15
_CELLS_A_CHUNK = 1 << 17


def stacked(columns: list[Column]) -> tuple[Floats, float]:
    """One row of doubles a row of the table, with NaN for what is missing; and the largest magnitude among them, which
    is NaN if any is. Without their signs, floats sort as their bits do, and NaN comes last."""
    block = block_of(columns)
    values = np.empty((len(columns[0].values), sum(map(Column.width, columns)))) if block is None else block
    runs = _runs(columns) if block is None else []
    width, cells = values.shape[1], values.reshape(-1).view(np.int64)

    def fill(start: int, stop: int) -> int:
        for place, arrays in runs:
            parts = [array[start:stop] for array in arrays]
            values[start:stop, place] = parts[0] if parts[0].ndim == 2 else np.array(parts).T
        return _largest_bits(start * width, stop * width, cells)

    # Rows that stay in the cache, but enough of them to make up for each column's call.
    rows = max(min(len(columns), 1024), _CELLS_A_CHUNK // width + 1)
    largest = max(map_chunks(fill, len(values), rows, quietly=True))
    return values, float(np.int64(largest).view(np.float64))


def _runs(columns: list[Column]) -> list[tuple[slice, list[np.ndarray]]]:
    """What is copied at once, and where to: each vector, and the single columns between vectors."""
    runs, start = [], 0
    for _, places in groupby(range(len(columns)), lambda place: place if columns[place].values.ndim == 2 else None):
        run = [columns[place] for place in places]
        arrays = [each.values if each.levels is None else np.where(each.missing(), np.nan, each.values) for each in run]
        runs.append((slice(start, start := start + sum(map(Column.width, run))), arrays))
    return runs


@kernel
def _largest_bits(start: int, stop: int, cells: Longs) -> int:
    largest = 0
    for index in range(np.uint64(start), np.uint64(stop)):
        largest = max(largest, cells[index] & 0x7FFF_FFFF_FFFF_FFFF)
    return largest


def row_weights(table: Table, recipe: Recipe) -> Floats | None:
    if recipe.weights is None:
        return None
    given = table[recipe.weights].values if isinstance(recipe.weights, str) else recipe.weights
    try:
        weights = np.array(given, np.float64)
    except OverflowError:
        raise InvalidInput(f"a weight is above {_HEAVIEST:g}; use a larger unit", "weights") from None
    if not (is_valid := (weights == 0) | ((weights >= _LIGHTEST) & (weights <= _HEAVIEST))).all():
        row = int(is_valid.argmin())
        found = "is missing" if np.isnan(weights[row]) else f"is {weights[row]:g}"
        raise InvalidInput(f"row {row}'s weight {found}; each must be 0, or from 1e-15 to 1e15", "weights")
    if not weights.any():
        raise InvalidInput("all the weights are zero, so there is nothing to cluster", "weights")
    return weights


def usable_rows(
    values: Floats, weights: Floats | None, preparation: Preparation, missing: str
) -> tuple[Floats, Ints, list[str]]:
    """The rows that can be clustered, their row numbers, and a warning for each reason that others cannot."""
    rows, warnings = np.arange(len(values), dtype=np.int32), []
    if weights is not None and not weights.all():
        values, rows = values[weights > 0], rows[weights > 0]
        warnings.append(f"Left out {counted(len(weights) - len(rows), 'row')} of weight 0; their labels are null.")
    if missing == "keep" or not (gaps := np.isnan(values)).any():
        return values, rows, warnings
    incomplete = gaps.any(axis=1)
    row, column = divmod(int(gaps.argmax()), gaps.shape[1])
    first = f"row {rows[row]}, column {preparation.names[column]!r}"
    affected = counted(int(incomplete.sum()), "row")
    if preparation.fills is not None:
        filled = np.where(gaps, preparation.fills, values)
        return filled, rows, [*warnings, f"Filled missing values in {affected}, first at {first}."]
    if missing == "error":
        raise InvalidInput(f"{first} is missing; fill it, or set missing to drop or median", "preprocess.missing")
    if incomplete.all():
        worst = preparation.names[gaps.sum(axis=0).argmax()]
        raise InvalidInput(
            f"every row has a missing value, most often in {worst!r}; leave that feature out, or set missing to median",
            "preprocess.missing",
        )
    warnings.append(
        f"Left out {affected} with missing values, first at {first}; their labels are null. "
        "Set preprocess.missing to median to keep them."
    )
    return values[~incomplete], rows[~incomplete], warnings
