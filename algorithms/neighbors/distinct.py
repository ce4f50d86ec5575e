"""Finds identical rows, and orders rows by their coordinates so that shuffling the input changes nothing."""

from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Flags, Floats, Ints, Longs
from kume.algorithms.compute.kernel import inlined, kernel
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.neighbors.metrics import MATRIX, Space
from kume.algorithms.specs.errors import InvalidInput, counted

_CHUNK = 1 << 16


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
    """Sorts one integer a row: its first coordinate, rounded, in the high bits, and its row number in the low bits.
    That is five times as fast as an argsort, and usually leaves few rows to compare in full."""
    count, shift = len(points), len(points).bit_length()
    low, high = np.array(map_chunks(_first_span, count, _CHUNK, points, quietly=True)).T
    scale = 2.0 ** (61 - shift) / max(high.max() - low.min(), 1e-250)
    words = np.empty(count, np.int64)
    map_chunks(_make_words, count, _CHUNK, points, low.min(), scale, shift, words, quietly=True)
    words.sort()
    order, spare, of_row = (np.empty(count, np.int32) for _ in range(3))
    is_new = np.ones(count, np.bool_)
    for start, stop in map_chunks(_sort_ties, count, _CHUNK, points, words, shift, order, spare, is_new):
        if start < stop:
            _sort_long_run(points, order[start:stop], spare[start:stop], is_new[start:stop])
    return Distinct(spare[: _number_runs(order, is_new, spare, of_row)], of_row)


def _sort_long_run(points: Floats, order: Ints, spare: Ints, is_new: Flags) -> None:
    """A merge sort in chunks, so that it uses every thread, and Ctrl-C can stop it."""
    width = 1
    while width < len(order):
        map_chunks(_merge_pairs, len(order), max(_CHUNK, 2 * width), points, order, spare, width, quietly=True)
        width *= 2
    map_chunks(_mark_new, len(order), _CHUNK, points, order, is_new, quietly=True)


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


@inlined
def _precedes(points: Floats, one: int, other: int) -> bool:
    for feature in range(points.shape[1]):
        if points[one, feature] != points[other, feature]:
            return bool(points[one, feature] < points[other, feature])
    return False


@kernel
def _first_span(start: int, stop: int, points: Floats) -> tuple[float, float]:
    low = high = points[start, 0]
    for value in points[start:stop, 0]:
        low, high = value if value < low else low, value if value > high else high
    return low, high


@kernel
def _make_words(start: int, stop: int, points: Floats, low: float, scale: float, shift: int, words: Longs) -> None:
    for row in range(np.uint64(start), np.uint64(stop)):
        words[row] = int((points[row, 0] - low) * scale) << shift | np.int64(row)


@kernel
def _sort_ties(
    start: int, stop: int, points: Floats, words: Longs, shift: int, order: Ints, spare: Ints, is_new: Flags
) -> tuple[int, int]:
    """Sorts each run of equal rounded coordinates that begins in this chunk. Copies stay in the order of their rows.

    A run longer than a chunk can only be the last. It is left unsorted, and its bounds are given.
    """
    for first in range(start, stop):
        if first == 0 or words[first - 1] >> shift != words[first] >> shift:
            end, width = first, 1
            while end < len(words) and words[end] >> shift == words[first] >> shift:
                order[end] = words[end] & (1 << shift) - 1
                end += 1
            if end - first > _CHUNK:
                return first, end
            if end - first > 1:
                while width < end - first:
                    _merge_pairs(first, end, points, order, spare, width)
                    width *= 2
                _mark_new(first + 1, end, points, order, is_new)
    return 0, 0


@kernel
def _merge_pairs(start: int, stop: int, points: Floats, order: Ints, spare: Ints, width: int) -> None:
    for left in range(start, stop - width, 2 * width):
        _merge(points, order, spare, left, left + width, min(left + 2 * width, stop))


@kernel
def _mark_new(start: int, stop: int, points: Floats, order: Ints, is_new: Flags) -> None:
    for place in range(max(1, start), stop):
        is_new[place] = _precedes(points, order[place - 1], order[place])


@inlined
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
def _number_runs(order: Ints, is_new: Flags, first_rows: Ints, of_row: Ints) -> int:
    count = 0
    for place in range(len(order)):
        if is_new[place]:
            first_rows[count] = order[place]
            count += 1
        of_row[order[place]] = count - 1
    return count
