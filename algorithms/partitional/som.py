"""Kohonen's (1982) self-organising map, trained one sample at a time. The rate falls from 0.5 to 0.01, and the
neighbourhood from half the grid to a third of a step, both geometrically."""

import math

import numpy as np

from kume.algorithms.arrays import Floats, Ints, aligned
from kume.algorithms.clustering import Clustering, Points
from kume.algorithms.compute import progress
from kume.algorithms.compute.arithmetic import first_place
from kume.algorithms.compute.kernel import kernel
from kume.algorithms.compute.lanes import exponential, larger, load, multiply_add, select, smaller, spread, store
from kume.algorithms.models import Centers
from kume.algorithms.neighbors.centers import measured_from, squared_errors
from kume.algorithms.neighbors.metrics import PACKET, Metric, as_packets, lengths, squared_distances
from kume.algorithms.neighbors.nearest_center import make_tiles, nearest_centers
from kume.algorithms.partitional.weights import Copies, total_weight, weighted_total, weights_of
from kume.algorithms.specs.partitional import SomParams

_FIRST_RATE, _LAST_RATE, _LAST_WIDTH = 0.5, 0.01, 0.3
_STEPS_A_UNIT = 2000
_MOST_AT_ONCE = 1 << 15  # steps in one call of the kernel
_MOST_WORK = 1 << 28  # and coordinates of units moved, so that an interrupt is soon seen


def build(data: Points, params: SomParams) -> Clustering:
    origin, random = data.space.points[0], data.random()
    points, count = measured_from(origin, data.space.points), params.rows * params.columns
    copies = Copies(data, _STEPS_A_UNIT * count, random)
    epochs = params.epochs or math.ceil(_STEPS_A_UNIT * count / copies.count)
    grid = np.column_stack(np.divmod(np.arange(count), params.columns))
    places = grid.astype(np.float64)
    # The spare lanes of the last packet copy the last unit, and move with it; a tie goes to the first.
    units = as_packets(points[copies.rows(random.choice(copies.count, count, replace=count > copies.count))])
    steps, width = epochs * copies.count, max(params.rows, params.columns) / 2
    at_once, packed_places = min(_MOST_AT_ONCE, _MOST_WORK // (units.size + 16 * count) + 1), as_packets(places)
    for done in range(0, steps, at_once):
        drawn = copies.rows(random.integers(copies.count, size=min(at_once, steps - done), dtype=np.int32))
        _train(points, drawn, done, steps, width, places, packed_places, units, aligned((len(units), PACKET), fill=0))
        progress.report((done + len(drawn)) / steps)
    centers = units.transpose(0, 2, 1).reshape(-1, points.shape[1])[:count].copy()
    labels = nearest_centers(make_tiles(points), centers)
    distances = lengths(Metric(), squared_errors(points, labels, centers))
    error = weighted_total(distances, weights_of(data)) / total_weight(data)
    return Clustering(
        labels,
        Centers(),
        resolved={"epochs": epochs},
        details={"quantization_error": error, "iterations": steps},
        cluster_values={"grid_row": grid[:, 0], "grid_column": grid[:, 1]},
        cluster_arrays={"centers": centers + origin},
    )


@kernel
def _train(
    points: Floats,
    drawn: Ints,
    done: int,
    steps: int,
    first_width: float,
    places: Floats,
    packed_places: Floats,
    units: Floats,
    rates: Floats,
) -> None:
    rate_decay, width_decay = (_LAST_RATE / _FIRST_RATE) ** (1 / steps), (_LAST_WIDTH / first_width) ** (1 / steps)
    rate, width = _FIRST_RATE * rate_decay**done, first_width * width_decay**done
    previous = drawn[0]
    for step in range(len(drawn) + 1):
        # One pass rates the units towards the previous sample, and measures them from this one.
        row, least, starts = drawn[min(step, len(drawn) - 1)], spread(np.inf, PACKET), spread(0, PACKET)
        previous_sample, sample = points[previous], points[row]
        for packet in range(len(units)):
            unit_rates, squares = load(rates, (packet, 0), PACKET), spread(0.0, PACKET)
            for feature in range(len(sample)):
                unit = load(units, (packet, feature, 0), PACKET)
                moved = multiply_add(unit_rates, previous_sample[feature] - unit, unit)
                store(units, (packet, feature, 0), moved)
                gap = moved - sample[feature]
                squares = multiply_add(gap, gap, squares)
            least, starts = smaller(squares, least), select(squares < least, packet * PACKET, starts)
        winner, falloff = first_place(least, starts), -0.5 / (width * width)
        for packet in range(len(units)):
            exponents = larger(squared_distances(packed_places[packet], places, winner) * falloff, -60.0)
            store(rates, (packet, 0), exponential(exponents) * rate)
        previous, rate, width = row, rate * rate_decay, width * width_decay
