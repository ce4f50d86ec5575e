"""Mean shift with a flat window (Fukunaga and Hostetler 1975; Comaniciu and Meer 2002)."""

from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Floats, Ints
from kume.algorithms.clustering import Clustering, Points
from kume.algorithms.compute import progress
from kume.algorithms.compute.arithmetic import SLACK, mean_and_deviation
from kume.algorithms.compute.kernel import kernel
from kume.algorithms.compute.lanes import bits, load, select, spread, store
from kume.algorithms.compute.run import current_run
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.models import Centers
from kume.algorithms.neighbors.centers import cluster_means, measured_from
from kume.algorithms.neighbors.decimals import on_integers
from kume.algorithms.neighbors.distinct import distinct_rows
from kume.algorithms.neighbors.metrics import (
    PACKET,
    Metric,
    Space,
    fill_packet,
    lengths,
    new_packet,
    put_in_packet,
    squared_distances,
)
from kume.algorithms.neighbors.nearest import keys_at_rank
from kume.algorithms.neighbors.nearest_center import make_tiles, nearest_centers
from kume.algorithms.neighbors.ranges import Ranges, leaves_within, new_ranges
from kume.algorithms.neighbors.tree import Tree, build_tree
from kume.algorithms.preparation.statistics import as_counts
from kume.algorithms.specs.density import MeanShiftParams

_AT_REST = 1e-3  # of the bandwidth
_SAMPLE_SIZE = 1000
_MOST_SHUFFLED = 1 << 22  # numbers, one for each copy of a row
_MOST_ROW_SEEDS = 2000
_CELLS_A_CALL = 1 << 26  # coordinates that a kernel may read before Ctrl-C gets its turn


class _Modes(NamedTuple):
    places: Floats
    populations: Floats


def build(data: Points, params: MeanShiftParams) -> Clustering:
    space = on_integers(data.space)
    origin, unit = space.points.min(axis=0), space.metric.unit
    points = measured_from(origin, space.points)
    with progress.step(0, 0.1):
        tree = build_tree(Space(points))
        bandwidth = (
            params.bandwidth / unit if params.bandwidth else _default_bandwidth(data, points) * params.default_factor
        )
        reach = min(bandwidth, 1e150) ** 2 * SLACK
        rows = max(len(points), 0 if data.weights is None else data.weights.sum())
        seeds = params.seeds or ("bins" if rows > _MOST_ROW_SEEDS else "rows")
        bins = distinct_rows(np.floor(points / bandwidth * SLACK) if seeds == "bins" else points)
        starts = build_tree(Space(cluster_means(points, bins.of_row, len(bins.first_rows), data.weights))).points
    weights = np.ones(len(points)) if data.weights is None else data.weights[tree.order]
    with progress.step(0.1, 0.9):
        modes, steps = _climb_all(starts, tree, weights, reach, params.max_iterations)
    centers = _distinct_modes(modes, reach)
    return Clustering(
        nearest_centers(make_tiles(points), centers),
        Centers(),
        resolved={"bandwidth": params.bandwidth or bandwidth * unit, "seeds": seeds},
        details={"iterations": min(steps, params.max_iterations), "converged": steps <= params.max_iterations},
        cluster_arrays={"centers": (centers + origin) * unit},
    )


def _default_bandwidth(data: Points, points: Floats) -> float:
    """A row counts as its own first neighbour."""
    sample = points[_sampled_rows(data)]
    keys = keys_at_rank(build_tree(Space(sample)), max(1, int(0.3 * len(sample)) - 1))
    typical, _ = mean_and_deviation(lengths(Metric(), keys))
    return typical or float(points.max()) / 100 or 1.0


def _sampled_rows(data: Points) -> np.ndarray:
    """A heavy row may be drawn many times, as its copies would be."""
    if data.weights is None:
        return data.random().permutation(len(data.rows))[:_SAMPLE_SIZE]
    copies_so_far = np.cumsum(as_counts(data.weights))
    if copies_so_far[-1] <= max(_MOST_SHUFFLED, len(data.rows)):
        drawn = data.random().permutation(round(copies_so_far[-1]))[:_SAMPLE_SIZE] + 0.5
    else:
        drawn = data.random().random(_SAMPLE_SIZE) * copies_so_far[-1]
    return np.asarray(np.searchsorted(copies_so_far[:-1], drawn))


def _climb_all(starts: Floats, tree: Tree, weights: Floats, reach: float, most_steps: int) -> tuple[_Modes, int]:
    """Where the seeds rest, and the most steps that any took; one too many if some never did."""
    modes = _Modes(np.empty_like(starts), np.empty(len(starts)))
    steps_a_call = max(1, _CELLS_A_CALL // tree.points.size)

    def climb_packet(start: int, stop: int, scratch: tuple[Ranges, Floats, Floats]) -> int:
        ranges, _, populations = scratch
        _start_climbing(ranges, starts, start, stop, reach)
        steps, is_moving = 0, True
        while is_moving and steps < most_steps:
            current_run().stop_if_asked()
            taken, is_moving = _climb(tree, weights, reach, min(steps_a_call, most_steps - steps), *scratch)
            steps += taken
        modes.places[start:stop] = ranges.packet.T[: stop - start]
        modes.populations[start:stop] = populations[: stop - start]
        return steps + is_moving

    def scratch() -> tuple[Ranges, Floats, Floats]:
        return new_ranges(tree), new_packet(starts), np.zeros(PACKET)

    return modes, max(map_chunks(climb_packet, len(starts), PACKET, scratch=scratch))


@kernel
def _start_climbing(ranges: Ranges, starts: Floats, start: int, stop: int, reach: float) -> None:
    fill_packet(ranges.packet, starts, start, stop)
    ranges.reaches[:] = reach


@kernel
def _climb(
    tree: Tree, weights: Floats, reach: float, most_steps: int, ranges: Ranges, sums: Floats, populations: Floats
) -> tuple[int, bool]:
    """Moves one packet of seeds. Gives the steps taken, and whether any still moves: one at rest has no reach."""
    packet, features = ranges.packet, tree.points.shape[1]
    reaches, steps = load(ranges.reaches, 0, PACKET), 0
    while bits(reaches >= 0.0) and steps < most_steps:
        steps += 1
        sums[:] = 0.0
        counts = spread(0.0, PACKET)
        for leaf in ranges.leaves[: leaves_within(tree, ranges)]:
            for row in range(np.uint32(tree.starts[leaf]), np.uint32(tree.stops[leaf])):
                is_inside = squared_distances(packet, tree.points, row) <= reaches
                inside = select(is_inside, spread(weights[row], PACKET), 0.0)
                counts += inside
                for feature in range(features):
                    store(sums, (feature, 0), load(sums, (feature, 0), PACKET) + inside * tree.points[row, feature])
        shifts = spread(0.0, PACKET)
        for feature in range(features):
            before = load(packet, (feature, 0), PACKET)
            after = select(counts > 0.0, load(sums, (feature, 0), PACKET) / counts, before)
            store(packet, (feature, 0), after)
            shifts += (after - before) * (after - before)
        store(populations, 0, select(reaches >= 0.0, counts, load(populations, 0, PACKET)))
        reaches = select(shifts > reach * _AT_REST**2, reaches, -1.0)
        store(ranges.reaches, 0, reaches)
    return steps, bits(reaches >= 0.0) != 0


def _distinct_modes(modes: _Modes, reach: float) -> Floats:
    """Each mode that has no more populous one within the bandwidth."""
    ranked = modes.places[np.lexsort([*modes.places.T[::-1], modes.populations])[::-1]]
    packets = np.full((len(ranked) // PACKET + 1, ranked.shape[1], PACKET), np.inf)
    kept, count, size = np.empty(len(ranked), np.int32), 0, max(1, PACKET * _CELLS_A_CALL // ranked.size)
    for start in range(0, len(ranked), size):
        current_run().stop_if_asked()
        count = _thin_out(start, min(len(ranked), start + size), ranked, reach, packets, kept, count)
    return ranked[kept[:count]]


@kernel
def _thin_out(start: int, stop: int, ranked: Floats, reach: float, packets: Floats, kept: Ints, count: int) -> int:
    """Adds to the `count` modes kept so far, and gives their new number."""
    for mode in range(start, stop):
        for packet in range(count // PACKET + 1):
            if bits(squared_distances(packets[packet], ranked, mode) <= reach):
                break
        else:
            put_in_packet(packets[count // PACKET], count % PACKET, ranked, mode)
            kept[count] = mode
            count += 1
    return count
