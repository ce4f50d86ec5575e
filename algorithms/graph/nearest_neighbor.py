"""The nearest-neighbour threshold method (Lu and Fu 1978). One search for each row's nearest earlier row answers
every threshold."""

import math
from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Floats, Ints
from kume.algorithms.clustering import Clustering, Points
from kume.algorithms.compute import progress
from kume.algorithms.compute.arithmetic import SLACK, dot, total
from kume.algorithms.graph.proximity import clustering_of
from kume.algorithms.neighbors.centers import cluster_weights
from kume.algorithms.neighbors.metrics import lengths
from kume.algorithms.neighbors.nearest import nearest_allowed
from kume.algorithms.neighbors.sites import Sites, find_sites
from kume.algorithms.specs.graph import NearestNeighborParams


class Links(NamedTuple):
    sites: Sites
    ends: Ints
    lengths: Floats
    weights: Floats  # of the sites


def build(data: Points, _: NearestNeighborParams) -> Links:
    """A later copy of a row always joins the first, so only first copies are searched."""
    with progress.step(0, 0.4):
        sites = find_sites(data.space)
    rows = sites.first_points
    with progress.step(0.4, 1):
        by_row = sites.tree._replace(order=rows)
        earlier = nearest_allowed(by_row, 1, rows, rows, np.full_like(rows, len(sites.of_point)))
    later = np.flatnonzero(rows).astype(np.int32)
    ends = np.column_stack([earlier.positions[later, 0], later])
    weights = cluster_weights(sites.of_point, len(rows), data.weights)
    return Links(sites, ends, lengths(sites.tree.metric, earlier.keys[later, 0]), weights)


def cut(links: Links, params: NearestNeighborParams) -> Clustering:
    threshold = _default_threshold(links) * params.default_factor if params.threshold is None else params.threshold
    return clustering_of(links.sites, links.ends, links.lengths <= threshold * SLACK, threshold, lengths=links.lengths)


def _default_threshold(links: Links) -> float:
    """The mean plus three deviations. A site's weight up to 1 has its link's length, and the rest is copies, at 0."""
    if not len(links.lengths):
        return 0.0
    firsts = np.minimum(links.weights, 1)
    linked, copies = firsts[links.ends[:, 1]], total(links.weights - firsts)
    count = total(linked) + copies
    mean = dot(linked, links.lengths) / count
    return mean + 3 * math.sqrt((dot(linked, np.square(links.lengths - mean)) + copies * mean**2) / count)
