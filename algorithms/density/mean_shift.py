"""Mean shift with a flat window (Fukunaga and Hostetler 1975; Comaniciu and Meer 2002)."""

from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Floats, Ints
from kume.algorithms.clustering import Clustering, Points
from kume.algorithms.compute import progress
from kume.algorithms.compute.arithmetic import SLACK, mean_and_deviation
from kume.algorithms.compute.kernel import kernel
from kume.algorithms.compute.lanes import bits, lane, larger, load, select, spread, store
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
from kume.algorithms.specs.density import MeanShiftParams

_AT_REST = 1e-3  # of the bandwidth
_SAMPLE_SIZE = 1000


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
        seeds = params.seeds or ("bins" if len(points) > 2000 else "rows")
        bins = distinct_rows(np.floor(points / bandwidth * SLACK) if seeds == "bins" else points)
        starts = build_tree(Space(cluster_means(points, bins.of_row, len(bins.first_rows)))).points
    modes = _Modes(starts.copy(), np.empty(len(starts)))
    with progress.step(0.1, 0.9):
        arguments = tree, reach, params.max_iterations, modes
        steps = max(
            map_chunks(_climb, len(starts), PACKET, *arguments, scratch=lambda: (new_ranges(tree), new_packet(points)))
        )
    ranked = modes.places[np.lexsort([*modes.places.T[::-1], modes.populations])[::-1]]
    kept = np.empty(len(ranked), np.int32)
    centers = ranked[
        kept[: _thin_out(ranked, reach, np.full((len(ranked) // PACKET + 1, *new_packet(points).shape), np.inf), kept)]
    ]
    return Clustering(
        nearest_centers(make_tiles(points), centers),
        Centers(),
        resolved={"bandwidth": params.bandwidth or bandwidth * unit, "seeds": seeds},
        details={"iterations": min(steps, params.max_iterations), "converged": steps <= params.max_iterations},
        cluster_arrays={"centers": (centers + origin) * unit},
    )


def _default_bandwidth(data: Points, points: Floats) -> float:
    """A row counts as its own first neighbour."""
    sample = points[data.random().permutation(len(points))[:_SAMPLE_SIZE]]
    keys = keys_at_rank(build_tree(Space(sample)), max(1, int(0.3 * len(sample)) - 1))
    typical, _ = mean_and_deviation(lengths(Metric(), keys))
    return typical or float(points.max()) / 100 or 1.0


@kernel
def _climb(
    start: int, stop: int, tree: Tree, reach: float, most_steps: int, modes: _Modes, scratch: tuple[Ranges, Floats]
) -> int:
    """Moves one packet of seeds until they rest, and gives the steps taken; one too many if some never did."""
    ranges, sums = scratch
    packet, features = ranges.packet, tree.points.shape[1]
    fill_packet(packet, modes.places, start, stop)
    reaches, populations, steps = spread(reach, PACKET), spread(0.0, PACKET), 0
    while bits(reaches >= 0.0):
        steps += 1
        if steps > most_steps:
            break
        store(ranges.reaches, 0, reaches)
        sums[:] = 0.0
        counts = spread(0.0, PACKET)
        for leaf in ranges.leaves[: leaves_within(tree, ranges)]:
            for row in range(np.uint32(tree.starts[leaf]), np.uint32(tree.stops[leaf])):
                inside = select(squared_distances(packet, tree.points, row) <= reaches, spread(1.0, PACKET), 0.0)
                counts += inside
                for feature in range(features):
                    store(sums, (feature, 0), load(sums, (feature, 0), PACKET) + inside * tree.points[row, feature])
        shifts = spread(0.0, PACKET)
        for feature in range(features):
            before = load(packet, (feature, 0), PACKET)
            after = select(counts > 0.0, load(sums, (feature, 0), PACKET) / larger(counts, 1.0), before)
            store(packet, (feature, 0), after)
            shifts += (after - before) * (after - before)
        populations = select(reaches >= 0.0, counts, populations)
        reaches = select(shifts > reach * _AT_REST**2, reaches, -1.0)
    for seed in range(start, stop):
        modes.populations[seed] = lane(populations, seed - start)
        for feature in range(features):
            modes.places[seed, feature] = packet[feature, seed - start]
    return steps


@kernel
def _thin_out(ranked: Floats, reach: float, packets: Floats, kept: Ints) -> int:
    """Keeps each mode that has no more populous one within the bandwidth."""
    count = 0
    for mode in range(len(ranked)):
        for packet in range(count // PACKET + 1):
            if bits(squared_distances(packets[packet], ranked, mode) <= reach):
                break
        else:
            put_in_packet(packets[count // PACKET], count % PACKET, ranked, mode)
            kept[count] = mode
            count += 1
    return count
