"""Finds identical rows, and orders rows by their coordinates so that shuffling the input changes nothing."""

from typing import NamedTuple

import numpy as np

from algorithms.arrays import Floats, Ints
from algorithms.compute.gather import rows_of
from algorithms.compute.kernel import helper, kernel
from algorithms.compute.threads import map_chunks
from algorithms.geometry.metrics import MATRIX, Space
from algorithms.specs.errors import InvalidInput, counted


class Distinct(NamedTuple):
    first_rows: Ints  # each distinct point's first row, in the order of the points' coordinates
    of_row: Ints  # each row's distinct point


def distinct_points(space: Space) -> Distinct:
    """A matrix has no coordinates to sort by, so its points keep their order."""
    found = distinct_rows(space.points)
    if space.metric.kind != MATRIX:
        return found
    first_rows = np.sort(found.first_rows)
    return Distinct(first_rows, np.searchsorted(first_rows, found.first_rows).astype(np.int32)[found.of_row])


def distinct_rows(points: Floats) -> Distinct:
    order = np.argsort(points[:, 0]).astype(np.int32)
    ordered = rows_of(points, order)
    places = np.arange(len(points), dtype=np.int32)
    spare = np.empty_like(places)
    map_chunks(_sort_ties, len(points), 1 << 16, ordered, places, spare)
    of_row = np.empty_like(places)
    count = _number_runs(ordered, places, order, spare, of_row)
    return Distinct(spare[:count], of_row)


def require_distinct(points: Floats, k: int) -> None:
    if len(set(points[: 4 * k, 0].tolist())) >= k:
        return
    count = len(distinct_rows(points).first_rows)
    if count < k:
        raise InvalidInput(f"k is {k}, but the data has only {counted(count, 'distinct row')}; lower k", "params.k")


def draw_sample(space: Space, size: int, k: int, random: np.random.Generator, including: Ints | None = None) -> Ints:
    """Sorted rows, of which at least k are distinct."""
    drawn = random.choice(len(space.points), min(size, len(space.points)), replace=False)
    if including is not None:
        drawn = np.concatenate([including, drawn[~np.isin(drawn, including)]])[: len(drawn)]
    if len(distinct_rows(space.points[drawn]).first_rows) < k:
        drawn = np.concatenate([drawn, random.permutation(distinct_rows(space.points).first_rows)[:k]])
    return np.unique(drawn).astype(np.int32)


@helper
def _precedes(points: Floats, one: int, other: int) -> bool:
    for feature in range(points.shape[1]):
        if points[one, feature] != points[other, feature]:
            return bool(points[one, feature] < points[other, feature])
    return False


@kernel
def _sort_ties(start: int, stop: int, points: Floats, places: Ints, spare: Ints) -> None:
    """Sorts each run of equal first coordinates that begins in this chunk."""
    for first in range(start, stop):
        if first == 0 or points[first - 1, 0] != points[first, 0]:
            end = first + 1
            while end < len(points) and points[end, 0] == points[first, 0]:
                end += 1
            width = 1
            while width < end - first:
                for left in range(first, end - width, 2 * width):
                    _merge(points, places, spare, left, left + width, min(left + 2 * width, end))
                width *= 2


@helper
def _merge(points: Floats, places: Ints, spare: Ints, start: int, middle: int, stop: int) -> None:
    if not _precedes(points, places[middle], places[middle - 1]):
        return
    for index in range(start, middle):
        spare[index] = places[index]
    left, right = start, middle
    while left < middle:
        target = left + right - middle
        if right < stop and _precedes(points, places[right], spare[left]):
            places[target] = places[right]
            right += 1
        else:
            places[target] = spare[left]
            left += 1


@kernel
def _number_runs(points: Floats, places: Ints, rows: Ints, first_rows: Ints, of_row: Ints) -> int:
    count = 0
    for index in range(len(places)):
        row = rows[places[index]]
        if index == 0 or _precedes(points, places[index - 1], places[index]):
            first_rows[count] = row
            count += 1
        first_rows[count - 1] = min(first_rows[count - 1], row)
        of_row[row] = count - 1
    return count
