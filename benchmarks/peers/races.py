"""Runs the races. kume's time is its reported cost, with flops counted and memory traced."""

from collections.abc import Iterator
from functools import partial

from algorithms.report import Outcome
from benchmarks.data import blobs, size_name
from benchmarks.peers import density, graph, hierarchical, partitional
from benchmarks.peers.race import Race
from benchmarks.report import Line, Options, Section, best_of, timed
from tests.support.jobs import run

RACES = [*partitional.RACES, *graph.RACES, *hierarchical.RACES, *density.RACES]


def _lines(options: Options) -> Iterator[Line]:
    for race in RACES:
        if options.wants("peers", f"{race.algorithm} {race.task} {size_name(race.rows, race.features)}"):
            yield _run_race(race, options)


def _run_race(race: Race, options: Options) -> Line:
    points = race.shape_data(blobs(race.rows, race.features, race.groups))
    params = race.params(points) if callable(race.params) else race.params

    def ours() -> tuple[float, Outcome]:
        outcome = run(race.algorithm, points, params, threads=options.threads, **race.fields)
        return outcome.summary.cost.wall_seconds, outcome

    seconds, outcome = best_of(ours)
    entries, agreed = [], True
    for peer in race.peers:
        peer_seconds, answer = best_of(partial(timed, partial(peer.run, points)))
        agrees, how = peer.check(outcome, answer)
        entries.append((peer_seconds, f"{peer.name} {peer_seconds:.3g} ({how}{'' if agrees else ': DISAGREES'})"))
        agreed &= agrees
    ratio = min(entries)[0] / seconds
    peers = "; ".join(text for _, text in sorted(entries))
    cells = [race.task, size_name(race.rows, race.features), f"{seconds:.3g}", peers, f"{ratio:.1f}×"]
    return Line([*cells, f"{race.target:.2g}×" if race.target else ""], agreed and ratio >= (race.target or 0))


SECTION = Section("peers", ["Task", "n × d", "kume, s", "Peers, fastest first, s", "Ratio", "Target"], _lines)
