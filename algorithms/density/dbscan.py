"""DBSCAN (Ester, Kriegel, Sander and Xu 1996), without ever listing a whole neighbourhood.

Short neighbour lists tell the cores and join most of them. Then each core looks for the nearest core of another
group, until none is within eps. A border row goes to its nearest core, so the order of rows changes nothing.
"""

import math

import numpy as np

from kume.algorithms.arrays import Flags, Floats, Ints
from kume.algorithms.clustering import Clustering, Points
from kume.algorithms.compute import progress
from kume.algorithms.compute.arithmetic import SLACK
from kume.algorithms.compute.kernel import kernel
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.density.cores import core_keys, require_weight
from kume.algorithms.models import Fitted, NearestRows
from kume.algorithms.neighbors.centers import cluster_weights
from kume.algorithms.neighbors.metrics import Space, key_of, lengths
from kume.algorithms.neighbors.nearest import Neighbors, nearest_allowed, nearest_neighbors
from kume.algorithms.neighbors.search import NOBODY, REACH, weigh_tree
from kume.algorithms.neighbors.sites import find_sites
from kume.algorithms.neighbors.tree import Tree
from kume.algorithms.neighbors.union_find import number_sets, singletons, unite
from kume.algorithms.preparation.statistics import as_counts
from kume.algorithms.specs.density import DbscanParams
from kume.algorithms.specs.result import NOISE

_CORE_SHARE = 0.9
_CHUNK = 1 << 16


class Cores(NearestRows):
    """A new row joins its nearest core within eps, or is noise."""

    kind = "cores"
    arrays = NearestRows.arrays | {"core_rows": "int32 cores"}
    references = "core_rows"
    eps: float

    def is_noise(self, new: Space, fitted: Fitted, found: Ints, distances: Floats) -> Flags:
        return distances > self.eps * SLACK


def build(data: Points, params: DbscanParams) -> Clustering:
    require_weight(data.weights, params.min_samples, "min_samples")
    with progress.step(0, 0.2):
        sites = find_sites(data.space)
    tree, eps = sites.tree, params.eps
    with progress.step(0.2, 0.7):
        reach = np.inf if eps is None else key_of(tree.metric, eps * SLACK)
        listed = nearest_neighbors(tree, max(params.min_samples - 1, 6), reach=reach)
    weights = cluster_weights(sites.of_point, len(tree.points), data.weights)
    keys = core_keys(tree, listed, weights, params.min_samples, reach)
    if eps is None:
        typical = _key_of_most(keys[sites.of_point], data.weights) if np.isfinite(keys).all() else 0.0
        # Where copies alone make the cores, any radius short of the next point will do.
        key = typical or (listed.keys[:, 0].min() / 4 if len(keys) > 1 else 0) or 1.0
        eps = float(lengths(tree.metric, np.array([key]))[0]) * params.default_factor
        reach = key_of(tree.metric, eps * SLACK)
    is_core = keys <= reach
    with progress.step(0.7, 1):
        labels = _join_cores(tree, listed, is_core, reach)
    _place_borders(tree, listed, is_core, reach, labels)
    core_rows = np.flatnonzero(is_core[sites.of_point])
    return Clustering(
        labels[sites.of_point],
        Cores(eps=eps),
        {"eps": eps},
        {"core_rows": len(core_rows)},
        point_indices={"core_rows": core_rows},
    )


def _key_of_most(keys: Floats, weights: Floats | None) -> float:
    """The core key that nine rows in ten do not exceed."""
    if weights is None:
        return float(np.quantile(keys, _CORE_SHARE, method="lower"))
    order = np.argsort(keys)
    rows_so_far = np.cumsum(as_counts(weights)[order])
    rank = math.floor(_CORE_SHARE * (rows_so_far[-1] - 1))
    return float(keys[order[np.searchsorted(rows_so_far, rank, side="right")]])


def _join_cores(tree: Tree, listed: Neighbors, is_core: Flags, reach: float) -> Ints:
    parents, count = singletons(len(is_core)), len(is_core)
    looking, asking, resting = is_core.copy(), is_core.copy(), np.zeros_like(is_core)
    only_cores = weigh_tree(tree, REACH, np.where(is_core, 0, np.inf))
    crossing = np.zeros_like(is_core)
    # Chunks' sets share no member, so threads unite them at once. Then only the cores that cross look again.
    map_chunks(_unite_listed, count, _CHUNK, listed, is_core, reach, parents, asking, crossing)
    _unite_listed(0, count, listed, is_core, reach, parents, crossing.copy(), crossing)
    while True:
        looking &= asking | resting
        groups = parents.copy()
        number_sets(groups)
        # The largest group need not look: whatever it could find will find it.
        largest = np.bincount(groups).argmax()
        resting = groups == largest
        asking = looking & ~resting
        if not asking.any():
            return groups
        tags = np.where(is_core, groups, largest).astype(np.int32)
        first, last = np.where(asking, groups, 0), np.where(asking, groups, count)  # the rest ignore every group
        listed = nearest_allowed(tree, 1, tags, first, last, reach=reach, weighting=only_cores)
        _unite_listed(0, count, listed, is_core, reach, parents, asking, crossing)


@kernel
def _unite_listed(
    start: int,
    stop: int,
    listed: Neighbors,
    is_core: Flags,
    reach: float,
    parents: Ints,
    looking: Flags,
    crossing: Flags,
) -> None:
    """Marks the cores with a neighbour outside the range as crossing. A core keeps looking only if its list was
    full."""
    width = listed.positions.shape[1]
    for site in range(start, stop):
        if looking[site]:
            for place in range(width):
                other = listed.positions[site, place]
                if other == NOBODY or listed.keys[site, place] > reach:
                    looking[site] = False
                    break
                if not start <= other < stop:
                    crossing[site] = True
                elif is_core[other] and parents[site] != parents[other]:
                    unite(parents, site, other)
            looking[site] &= width > 0


def _place_borders(tree: Tree, listed: Neighbors, is_core: Flags, reach: float, labels: Ints) -> None:
    """Unless some sites weigh less than 1, one that is no core has so few neighbours that its list holds them all."""
    unsettled = ~is_core
    _join_listed_core(listed, is_core, reach, labels, unsettled)
    if unsettled.any() and listed.keys.shape[1] < len(labels) - 1:
        tags = (~is_core).astype(np.int32)  # the unsettled ignore all but the cores, and the rest ignore everything
        listed = nearest_allowed(tree, 1, tags, unsettled.astype(np.int32), np.ones_like(tags), reach=reach)
        _join_listed_core(listed, is_core, reach, labels, unsettled)


@kernel
def _join_listed_core(listed: Neighbors, is_core: Flags, reach: float, labels: Ints, unsettled: Flags) -> None:
    """A site stays unsettled if its list ends within the reach, and holds no core."""
    for site in range(len(labels)):
        if unsettled[site]:
            labels[site] = NOISE
            for place in range(listed.positions.shape[1]):
                other = listed.positions[site, place]
                is_within = other != NOBODY and listed.keys[site, place] <= reach
                if is_within and not is_core[other]:
                    continue
                labels[site], unsettled[site] = labels[other] if is_within else NOISE, False
                break
