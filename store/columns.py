"""A dataset's columns as files of its bundle: a .npy of numbers, vectors or codes, and JSON for what codes stand for.

A long list of levels also has an index of where each group of them starts, so that a page need not read them all.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
import orjson
from sqlalchemy import Row

from kume.store import bundles, npy
from kume.store.bundles import Pieces, Span
from kume.store.database import Database

# Numbers or vectors; or codes, the levels that they stand for, how missing values were spelled, and the levels' times.
StoredColumn = tuple[np.ndarray, list[str] | None, Sequence[str], np.ndarray | None]

_VALUES, _LEVELS, _INDEX = "{}.npy", "{}.levels.json", "{}.levels.index"
_LEVELS_START = b'{"levels":['
_LEVELS_A_GROUP = 128
_OFFSET = np.dtype("<i8")


def files_of(columns: Sequence[StoredColumn]) -> dict[str, Pieces]:
    files: dict[str, Pieces] = {}
    for place, (values, levels, marks, times) in enumerate(columns):
        files[_VALUES.format(place)] = npy.encode(values)
        if levels is None:
            continue
        starts = range(0, len(levels), _LEVELS_A_GROUP)
        groups = [orjson.dumps(levels[start : start + _LEVELS_A_GROUP])[1:-1] for start in starts]
        rest = orjson.dumps({"marks": marks, "times": None if times is None else times.tolist()})
        files[_LEVELS.format(place)] = [_LEVELS_START, b",".join(groups), b"],", rest[1:]]
        if len(groups) > 1:
            offsets = accumulate((len(group) + 1 for group in groups), initial=len(_LEVELS_START))
            files[_INDEX.format(place)] = [np.fromiter(offsets, _OFFSET).tobytes()]
    return files


def read_columns(database: Database, dataset: Row[Any], names: Sequence[str]) -> dict[str, StoredColumn]:
    places = {column["name"]: place for place, column in enumerate(dataset.columns)}
    wanted = [_VALUES.format(places[name]) for name in names]
    wanted += [_LEVELS.format(places[name]) for name in names if _has_levels(dataset.columns[places[name]])]
    files = bundles.read(database, dataset.bundle_id, wanted)

    def column(place: int) -> StoredColumn:
        values = npy.decode(files[_VALUES.format(place)])
        if not _has_levels(dataset.columns[place]):
            return values, None, (), None
        spelling = orjson.loads(files[_LEVELS.format(place)])
        times = spelling.get("times")
        return values, spelling["levels"], spelling.get("marks", ()), None if times is None else np.array(times, float)

    return {name: column(places[name]) for name in names}


def read_rows(database: Database, dataset: Row[Any], start: int, stop: int) -> list[np.ndarray | list[str | None]]:
    """Those rows of every column: numbers or vectors, or else words, with None for a missing one."""
    values = _read_values(database, dataset, start, stop)
    codes = {place: values[place].tolist() for place, column in enumerate(dataset.columns) if _has_levels(column)}
    levels = _read_levels(database, dataset.bundle_id, codes)
    return [list(map(levels[place].get, codes[place])) if place in codes else each for place, each in enumerate(values)]


def _has_levels(column: Mapping[str, Any]) -> bool:
    return column["type"] not in ("number", "vector")


def _read_values(database: Database, dataset: Row[Any], start: int, stop: int) -> list[np.ndarray]:
    headers = [Span(_VALUES.format(place), 0, npy.MOST_HEADER_BYTES) for place in range(len(dataset.columns))]
    first_bytes = bundles.read_spans(database, dataset.bundle_id, headers)
    layouts = {}
    for header in headers:
        shape, dtype, offset = npy.read_header(first_bytes[header])
        row_bytes = math.prod(shape[1:]) * dtype.itemsize
        layouts[Span(header.name, offset + start * row_bytes, offset + stop * row_bytes)] = dtype, shape[1:]
    found = bundles.read_spans(database, dataset.bundle_id, layouts)
    return [np.frombuffer(found[span], dtype).reshape(-1, *shape) for span, (dtype, shape) in layouts.items()]


def _read_levels(database: Database, bundle_id: str, codes: Mapping[int, list[int]]) -> dict[int, dict[int, str]]:
    """For each column, by code: at least the levels of these codes."""
    entries = {
        (place, group): Span(_INDEX.format(place), group * _OFFSET.itemsize, (group + 2) * _OFFSET.itemsize)
        for place, column in codes.items()
        for group in {code // _LEVELS_A_GROUP for code in column if code >= 0}
    }
    bounds = bundles.read_spans(database, bundle_id, entries.values())
    spans = {
        (place, group): Span(_LEVELS.format(place), *np.frombuffer(bounds[entry], _OFFSET).tolist())
        for (place, group), entry in entries.items()
        if bounds[entry]
    }
    texts = bundles.read_spans(database, bundle_id, spans.values())
    unindexed = {place: _LEVELS.format(place) for place, _ in entries.keys() - spans.keys()}
    files = bundles.read(database, bundle_id, list(unindexed.values()))

    levels: dict[int, dict[int, str]] = {place: {} for place in codes}
    for (place, group), span in spans.items():
        levels[place].update(enumerate(orjson.loads(b"[%b]" % texts[span][:-1]), group * _LEVELS_A_GROUP))
    for place, name in unindexed.items():
        whole = orjson.loads(files[name])["levels"]
        levels[place] = {code: whole[code] for code in codes[place] if code >= 0}
    return levels
