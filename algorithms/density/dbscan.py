"""DBSCAN (Ester, Kriegel, Sander and Xu 1996), without ever listing a whole neighbourhood.

Short neighbour lists tell the cores and join most of them. Then each core looks for the nearest core of another
group, until none is within eps. A border row goes to its nearest core, so the order of rows changes nothing.
"""

import numpy as np

from kume.algorithms.arrays import Flags, Floats, Ints
from kume.algorithms.clustering import Clustering, Points
from kume.algorithms.compute import progress
from kume.algorithms.compute.arithmetic import SLACK
from kume.algorithms.compute.kernel import kernel
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.density.cores import core_keys
from kume.algorithms.models import Fitted, NearestRows
from kume.algorithms.neighbors.centers import cluster_sizes
from kume.algorithms.neighbors.metrics import Space, key_of, lengths
from kume.algorithms.neighbors.nearest import Neighbors, nearest_allowed, nearest_neighbors
from kume.algorithms.neighbors.search import NOBODY, REACH, weigh_tree
from kume.algorithms.neighbors.sites import find_sites
from kume.algorithms.neighbors.tree import Tree
from kume.algorithms.neighbors.union_find import number_sets, singletons, unite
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
    with progress.step(0, 0.2):
        sites = find_sites(data.space)
    tree, eps = sites.tree, params.eps
    with progress.step(0.2, 0.7):
        reach = np.inf if eps is None else key_of(tree.metric, eps * SLACK)
        listed = nearest_neighbors(tree, max(params.min_samples - 1, 6), reach=reach)
    keys = core_keys(listed, cluster_sizes(sites.of_point, len(tree.points)), params.min_samples)
    if eps is None:
        of_rows = keys[sites.of_point]
        typical = np.quantile(of_rows, _CORE_SHARE, method="lower") if np.isfinite(keys).all() else 0.0
        # Where copies alone make the cores, any radius short of the next point will do.
        key = typical or (listed.keys[:, 0].min() / 4 if len(keys) > 1 else 0) or 1.0
        eps = float(lengths(tree.metric, np.array([key]))[0]) * params.default_factor
        reach = key_of(tree.metric, eps * SLACK)
    is_core = keys <= reach
    with progress.step(0.7, 1):
        labels = _join_cores(tree, listed, is_core, reach)
    _place_borders(listed, is_core, reach, labels)
    core_rows = np.flatnonzero(is_core[sites.of_point])
    return Clustering(
        labels[sites.of_point],
        Cores(eps=eps),
        {"eps": eps},
        {"core_rows": len(core_rows)},
        point_indices={"core_rows": core_rows},
    )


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
        giant = np.bincount(groups).argmax()
        resting = groups == giant
        asking = looking & ~resting
        if not asking.any():
            return groups
        tags = np.where(is_core, groups, giant).astype(np.int32)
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


@kernel
def _place_borders(listed: Neighbors, is_core: Flags, reach: float, labels: Ints) -> None:
    """A site that is no core has so few neighbours that its list holds them all."""
    for site in range(len(labels)):
        if not is_core[site]:
            labels[site] = NOISE
            for place in range(listed.positions.shape[1]):
                other = listed.positions[site, place]
                if other != NOBODY and listed.keys[site, place] <= reach and is_core[other]:
                    labels[site] = labels[other]
                    break
