"""The nearest-neighbour threshold method (Lu and Fu 1978). One search for each row's nearest earlier row answers
every threshold."""

from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Floats, Ints
from kume.algorithms.clustering import Clustering, Points
from kume.algorithms.compute import progress
from kume.algorithms.compute.arithmetic import SLACK, mean_and_deviation
from kume.algorithms.graph.proximity import clustering_of
from kume.algorithms.neighbors.metrics import lengths
from kume.algorithms.neighbors.nearest import nearest_allowed
from kume.algorithms.neighbors.sites import Sites, find_sites
from kume.algorithms.specs.graph import NearestNeighborParams


class Links(NamedTuple):
    sites: Sites
    ends: Ints
    lengths: Floats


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
    return Links(sites, ends, lengths(sites.tree.metric, earlier.keys[later, 0]))


def cut(links: Links, params: NearestNeighborParams) -> Clustering:
    threshold = params.threshold
    if threshold is None:
        copies = len(links.sites.of_point) - len(links.sites.first_points)
        mean, deviation = mean_and_deviation(np.pad(links.lengths, (0, copies)))
        threshold = (mean + 3 * deviation) * params.default_factor
    return clustering_of(links.sites, links.ends, links.lengths <= threshold * SLACK, threshold, lengths=links.lengths)
