"""CLARA (Kaufman and Rousseeuw 1990): PAM on samples, each of which includes the best medoids so far."""

import numpy as np

from kume.algorithms.arrays import Floats, Ints
from kume.algorithms.clustering import Clustering, Points
from kume.algorithms.compute import progress
from kume.algorithms.compute.kernel import kernel
from kume.algorithms.compute.lanes import select, smaller, spread, store
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.neighbors.decimals import on_integers
from kume.algorithms.neighbors.metrics import PACKET, Space, as_packets, keys_to_point, lengths
from kume.algorithms.partitional.medoids import IMPROVEMENT, Assignment, chunk_packets
from kume.algorithms.partitional.pam import pam
from kume.algorithms.partitional.weights import sample_by_weight, weighted_total, weights_of
from kume.algorithms.specs.partitional import ClaraParams

_MOST_PASSES = 1000


def build(data: Points, params: ClaraParams) -> Clustering:
    space, random = on_integers(data.space), data.random()
    size = params.sample_size or 40 + 2 * params.k
    samples = params.samples if size < len(space.points) else 1
    packets, best = as_packets(space.points), None
    for _ in progress.steps(range(samples), samples):
        sample, stands_for = sample_by_weight(data, size, params.k, random, best.rows if best else None)
        of_sample = pam(space.subset(sample), stands_for, params.k, _MOST_PASSES)[0]
        medoids = _assign(space, weights_of(data), packets, sample[of_sample.rows])
        if best is None or medoids.cost < best.cost * IMPROVEMENT:
            best = medoids
    assert best is not None
    return best.clustering(data, {"sample_size": size})


def _assign(space: Space, weights: Floats, packets: Floats, rows: Ints) -> Assignment:
    count, padded = len(space.points), len(packets) * PACKET
    labels, keys = np.empty(padded, np.int32), np.empty(padded)
    chunk = chunk_packets(space, len(rows), 1 << 10)
    map_chunks(_find_nearest, len(packets), chunk, space, packets, rows, labels, keys, quietly=True)
    return Assignment(rows, labels[:count], weighted_total(lengths(space.metric, keys[:count], in_place=True), weights))


@kernel
def _find_nearest(start: int, stop: int, space: Space, packets: Floats, rows: Ints, labels: Ints, keys: Floats) -> None:
    for packet in range(start, stop):
        least, slots = spread(np.inf, PACKET), spread(np.int32(0), PACKET)
        for slot in range(len(rows)):
            to_medoid = keys_to_point(space.metric, packets[packet], space.points, rows[slot])
            least, slots = smaller(to_medoid, least), select(to_medoid < least, slot, slots)
        store(labels, packet * PACKET, slots)
        store(keys, packet * PACKET, least)
