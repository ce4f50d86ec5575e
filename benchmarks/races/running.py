"""Runs the races, on each of two families of data. kume's time is its reported cost, so flops are being counted."""

import ctypes
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np

from benchmarks import data
from benchmarks.measuring import best_of, peak_rise, warm_up_rows
from benchmarks.peer_process import npy_files
from benchmarks.races import density, graph, hierarchical, partitional, scores
from benchmarks.races.race import Race
from benchmarks.report import Line, Options, Section
from kume.algorithms.arrays import Floats
from kume.algorithms.compute.run import Run

RACES: list[Race] = [*partitional.RACES, *graph.RACES, *hierarchical.RACES, *density.RACES, *scores.RACES]
_FAMILIES: dict[str, Callable[[int, int, int], Floats]] = {"blobs": data.blobs, "arcs": data.arcs}
_MEMORY_MARGIN = 1.25
_M_ARENA_MAX = -8  # from glibc's malloc.h


class _Result(NamedTuple):
    speed: float
    memory: float
    line: Line


def _chosen(family: str, options: Options) -> Iterator[tuple[int, Race, Floats]]:
    """Each wanted race at the wanted scale, with its place in `RACES` and its points."""
    for index, whole in enumerate(RACES):
        if options.wants(f"peers {family}", f"{whole.algorithm} {whole.task} {whole.size}"):
            race = replace(whole, rows=options.scaled(whole.rows))
            yield index, race, race.shape_data(_FAMILIES[family](race.rows, race.features, race.groups))


def _kume_lines(family: str, options: Options) -> Iterator[Line]:
    for _, race, points in _chosen(family, options):
        seconds, _ = best_of(partial(race.timed, points, race.params_for(points), options.threads))
        yield Line([race.task, race.size, f"{seconds:.3g}"])


def _lines(family: str, options: Options) -> Iterator[Line]:
    counted = []
    for index, race, points in _chosen(family, options):
        result = _run_race(index, race, points, options)
        counted += [] if race.has_stand_in else [result]
        yield result.line
    if len(counted) > 1:
        mean, doubled = geometric_mean(each.speed for each in counted), sum(each.speed >= 2 for each in counted)
        summary = f"geometric mean {mean:.1f}×; {doubled} at 2× or more; least {min(counted).speed:.2f}×"
        within = f"{sum(each.memory <= _MEMORY_MARGIN for each in counted)} within 25%"
        cells = [f"**The {len(counted)} rows with no †**", "", "", summary, "", within]
        yield Line(cells, mean >= 3 and doubled >= 0.75 * len(counted))


def _run_race(index: int, race: Race, points: Floats, options: Options) -> _Result:
    params = race.params_for(points)
    seconds, result = best_of(partial(race.timed, points, params, options.threads))
    with npy_files(points) as (file,):
        measured = [(peer, peer.measure(file, params, options)) for peer in race.peers]
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            ours = process.submit(_kume_memory, index, file, params, options.threads).result()
    measured.sort(key=lambda pair: pair[1].seconds)
    entries, agreed, fastest = [], True, measured[0][1]
    for peer, theirs in measured:
        agrees, how = peer.check(result, theirs.answer)
        entries.append(f"{peer.name} {theirs.seconds:.3g} ({how}{'' if agrees else ': DISAGREES'})")
        agreed &= agrees
    speed, memory = fastest.seconds / seconds, ours / max(fastest.memory, 1)
    cells = [
        race.task + " †" * race.has_stand_in,
        race.size,
        f"{seconds:.3g}",
        "; ".join(entries),
        f"{speed:.{2 if speed < 3 else 1}f}×",
        f"{ours / 1e6:,.1f} / {fastest.memory / 1e6:,.1f}",
    ]
    met = agreed and speed >= 1 and (race.has_stand_in or memory <= _MEMORY_MARGIN)
    return _Result(speed, memory, Line(cells, met))


def _kume_memory(index: int, file: Path, params: dict[str, Any], threads: int) -> int:
    """For a new process: in one that had run the race, an allocator's spare memory would hide the rise."""
    # A run works off the main thread, and only the main arena gives back all that the warm-up freed.
    ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
    race, points = RACES[index], np.load(file)

    def measure() -> int:
        race.entry(warm_up_rows(points), params)()
        return peak_rise(race.entry(points, params))[0]

    return Run(threads).call(measure)


_HEADINGS = ["n × d", "kume, s", "Peers, fastest first, s", "Ratio", "MB: kume / fastest", "Met"]
SECTIONS = [Section(f"peers {family}", [f"On {family}", *_HEADINGS], partial(_lines, family)) for family in _FAMILIES]
KUME_ONLY_SECTIONS = [
    Section(f"peers {family}", [f"On {family}", *_HEADINGS[:2]], partial(_kume_lines, family)) for family in _FAMILIES
]
