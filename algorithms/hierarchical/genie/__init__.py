"""Genie (Gagolewski, Bartoszuk and Cena 2016): single linkage, except that while the Gini index of the cluster sizes
is above a threshold, only an edge at a smallest cluster may be taken. A merge's height is the longest edge so far."""

import numpy as np

from kume.algorithms.arrays import Floats
from kume.algorithms.clustering import Points
from kume.algorithms.geometry.edges import Edges
from kume.algorithms.hierarchical.agglomerative import single_links
from kume.algorithms.hierarchical.genie import by_count, by_weight
from kume.algorithms.hierarchical.hierarchy import Hierarchy, cut, hierarchy_over
from kume.algorithms.neighbors.metrics import lengths
from kume.algorithms.neighbors.sites import Sites
from kume.algorithms.specs.hierarchical import GenieParams

__all__ = ["build", "cut", "genie"]


def build(data: Points, params: GenieParams) -> Hierarchy:
    return genie(*single_links(data.space), params.gini_threshold, data.weights)


def genie(sites: Sites, links: Edges, gini_threshold: float, weights: Floats | None = None) -> Hierarchy:
    if weights is None:
        taken = by_count.order_merges(sites, links.ends, float(gini_threshold))
    else:
        taken = by_weight.order_merges(sites, links.ends, float(gini_threshold), weights)
    heights = lengths(sites.tree.metric, np.maximum.accumulate(links.keys[taken]))
    return hierarchy_over(sites.first_points, sites.of_point, links.ends.take(taken, axis=0), heights)
