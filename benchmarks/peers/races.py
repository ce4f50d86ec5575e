"""Runs the races, on each of two families of data. kume's time is its reported cost, so flops are being counted."""

from collections.abc import Callable, Iterator
from functools import partial
from statistics import geometric_mean
from typing import NamedTuple

from benchmarks import data
from benchmarks.peers import density, graph, hierarchical, partitional, scores
from benchmarks.peers.memory import peak_rise
from benchmarks.peers.race import Race
from benchmarks.report import Line, Options, Section, best_of, timed
from kume.algorithms.arrays import Floats
from kume.algorithms.compute.run import Run

RACES: list[Race] = [*partitional.RACES, *graph.RACES, *hierarchical.RACES, *density.RACES, *scores.RACES]
_FAMILIES: dict[str, Callable[[int, int, int], Floats]] = {"blobs": data.blobs, "arcs": data.arcs}
_MEMORY_MARGIN = 1.25
_WARM_UP_ROWS = 4000  # or a quarter of them: enough to load the code that large inputs use


class _Result(NamedTuple):
    speed: float
    memory: float
    line: Line


def _lines(family: str, options: Options) -> Iterator[Line]:
    counted = []
    for index, race in enumerate(RACES):
        if options.wants(f"peers {family}", f"{race.algorithm} {race.task} {race.size}"):
            result = _run_race(index, family, options)
            counted += [] if race.has_stand_in else [result]
            yield result.line
    if len(counted) > 1:
        mean, doubled = geometric_mean(each.speed for each in counted), sum(each.speed >= 2 for each in counted)
        summary = f"geometric mean {mean:.1f}×; {doubled} at 2× or more; least {min(counted).speed:.2f}×"
        within = f"{sum(each.memory <= _MEMORY_MARGIN for each in counted)} within 25%"
        cells = [f"**The {len(counted)} rows with no †**", "", "", summary, "", within]
        yield Line(cells, mean >= 3 and doubled >= 0.75 * len(counted))


def _points(race: Race, family: str) -> Floats:
    return race.shape_data(_FAMILIES[family](race.rows, race.features, race.groups))


def _run_race(index: int, family: str, options: Options) -> _Result:
    race = RACES[index]
    points = _points(race, family)
    params = race.params_for(points)
    seconds, outcome = best_of(partial(race.timed, points, params, options.threads))
    entries, agreed = [], True
    for place, peer in enumerate(race.peers):
        peer_seconds, answer = best_of(partial(timed, peer.entry(points, params)))
        agrees, how = peer.check(outcome, answer)
        entries.append(
            (peer_seconds, place, f"{peer.name} {peer_seconds:.3g} ({how}{'' if agrees else ': DISAGREES'})")
        )
        agreed &= agrees
    least, fastest, _ = min(entries)
    ours, theirs = (peak_rise(_set_up, index, family, place, options.threads) for place in (None, fastest))
    speed, memory = least / seconds, ours / max(theirs, 1)
    peers = "; ".join(text for *_, text in sorted(entries))
    cells = [
        race.task + " †" * race.has_stand_in,
        race.size,
        f"{seconds:.3g}",
        peers,
        f"{speed:.{2 if speed < 3 else 1}f}×",
    ]
    met = agreed and speed >= 1 and (race.has_stand_in or memory <= _MEMORY_MARGIN)
    return _Result(speed, memory, Line([*cells, f"{ours / 1e6:,.1f} / {theirs / 1e6:,.1f}"], met))


def _set_up(index: int, family: str, place: int | None, threads: int) -> Callable[[], object]:
    """kume's entry, or that of the peer in this place."""
    race = RACES[index]
    entry, points = race.entry if place is None else race.peers[place].entry, _points(race, family)
    params = race.params_for(points)
    Run(threads).call(lambda: entry(points[: max(_WARM_UP_ROWS, len(points) // 4)].copy(), params)())
    return partial(Run(threads).call, entry(points, params))


_HEADINGS = ["n × d", "kume, s", "Peers, fastest first, s", "Ratio", "MB: kume / fastest", "Met"]
SECTIONS = [Section(f"peers {family}", [f"On {family}", *_HEADINGS], partial(_lines, family)) for family in _FAMILIES]
