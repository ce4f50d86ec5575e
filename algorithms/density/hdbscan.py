"""HDBSCAN (Campello, Moulavi and Sander 2013): single linkage on mutual reachability, condensed by a least size, and
cut where the excess of mass is greatest. Merges of equal height are one step, so the order of rows changes nothing."""

import math
from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Flags, Floats, Ints
from kume.algorithms.clustering import Clustering, Points
from kume.algorithms.compute import progress
from kume.algorithms.compute.gather import looked_up
from kume.algorithms.compute.kernel import kernel
from kume.algorithms.density.cores import core_keys
from kume.algorithms.geometry.spanning_tree import spanning_tree
from kume.algorithms.hierarchical.hierarchy import Hierarchy, hierarchy_of
from kume.algorithms.models import Fitted, NearestRows
from kume.algorithms.neighbors.centers import cluster_sizes
from kume.algorithms.neighbors.metrics import Space, lengths
from kume.algorithms.neighbors.nearest import keys_at_rank, nearest_neighbors
from kume.algorithms.neighbors.search import REACH, weigh_tree
from kume.algorithms.neighbors.sites import find_sites
from kume.algorithms.neighbors.union_find import singletons
from kume.algorithms.specs.density import HdbscanParams
from kume.algorithms.specs.result import NOISE


class _Condensed(NamedTuple):
    """The clusters that are ever large enough. Cluster 0 is everything, and parents come before their children."""

    parents: Ints
    births: Floats  # heights
    stabilities: Floats
    of_node: Ints  # the cluster that each node of the full tree is, or fell out of


class Reaches(NearestRows):
    """A new row is noise if its nearest row is farther than the distance at which that row's cluster was born."""

    kind = "reaches"
    arrays = NearestRows.arrays | {"reaches": "float64 clusters"}

    def is_noise(self, new: Space, fitted: Fitted, found: Ints, distances: Floats) -> Flags:
        return np.asarray(distances > fitted.arrays["reaches"][found])


def build(data: Points, params: HdbscanParams) -> Hierarchy:
    with progress.step(0, 0.15):
        sites = find_sites(data.space)
    tree, rows = sites.tree, singletons(len(sites.of_point))
    min_samples, copies = min(params.min_samples, len(rows)), cluster_sizes(sites.of_point, len(tree.points))
    with progress.step(0.15, 0.35):
        if len(copies) == len(rows):
            cores = keys_at_rank(tree, min_samples - 1)
        else:
            cores = core_keys(nearest_neighbors(tree, min_samples - 1), copies, min_samples)
    weighting = weigh_tree(tree, REACH, cores)
    with progress.step(0.35, 0.6):
        listed = nearest_neighbors(tree, 8, weighting=weighting)
    with progress.step(0.6, 1):
        edges = spanning_tree(tree, listed, weighting)
    firsts = looked_up(sites.first_points, sites.of_point)
    later = rows[firsts != rows]  # a copy reaches its first at their core distance
    ends = np.vstack([np.column_stack([firsts[later], later]), looked_up(sites.first_points, edges.ends)])
    keys = np.concatenate([weighting.of_point[sites.of_point[later]], edges.keys])
    order = np.argsort(keys)
    return hierarchy_of(ends.take(order, axis=0), lengths(tree.metric, keys[order]))


def cut(hierarchy: Hierarchy, params: HdbscanParams) -> Clustering:
    linkage, count = hierarchy.linkage, len(hierarchy.linkage) + 1
    min_size = params.min_size or max(5, round(math.sqrt(count)))
    most = 2 * (count // min_size) + 1
    tree = _Condensed(
        np.zeros(most, np.int32), np.full(most, np.inf), np.zeros(most), np.zeros(2 * count - 1, np.int32)
    )
    heights = linkage[:, 2]
    # Copies are infinitely dense. They count as twice as dense as anything else, so that sums stay finite.
    floor = heights[np.searchsorted(heights, 0, side="right")] / 2 if heights.any() else 1.0
    scratch = singletons(count - 1), np.zeros(count - 1, np.int32), np.zeros(2 * count - 1, np.bool_)
    clusters = _condense(linkage, min_size, floor, tree, *scratch)
    chosen = np.full(clusters, NOISE, np.int32)
    _choose(tree, np.zeros(clusters), chosen)
    return Clustering(
        chosen[tree.of_node[:count]],
        Reaches(),
        {"min_size": min_size},
        cluster_values={"stability": tree.stabilities},
        # How far a new row may lie from a member. Cluster 0 is never chosen, and has no such distance.
        cluster_arrays={"reaches": np.nan_to_num(tree.births[:clusters], posinf=0)},
        linkage=linkage,
    )


@kernel
def _condense(
    linkage: Floats, min_size: int, floor: float, tree: _Condensed, steps: Ints, large: Ints, fallen: Flags
) -> int:
    """`steps` gets, for each merge, the top merge of its step; `large`, the large parts that a step splits into."""
    count = len(linkage) + 1
    for merge in range(count - 2, -1, -1):
        for side in range(2):
            part = int(linkage[merge, side]) - count
            if part >= 0 and linkage[part, 2] == linkage[merge, 2]:
                steps[part] = steps[merge]
            elif part >= 0 and linkage[part, 3] >= min_size:
                large[steps[merge]] += 1
    clusters = 1
    for merge in range(count - 2, -1, -1):
        cluster, height = tree.of_node[count + merge], max(linkage[merge, 2], floor)
        for side in range(2):
            node = int(linkage[merge, side])
            tree.of_node[node], fallen[node] = cluster, fallen[count + merge]
            if fallen[node] or (node >= count and steps[node - count] == steps[merge]):
                continue
            size = linkage[node - count, 3] if node >= count else 1.0
            if size >= min_size and large[steps[merge]] == 1:
                continue  # the cluster goes on in this part
            tree.stabilities[cluster] += size * (1 / height - 1 / tree.births[cluster])
            fallen[node] = size < min_size
            if not fallen[node]:
                tree.parents[clusters], tree.births[clusters], tree.of_node[node] = cluster, height, clusters
                clusters += 1
    return clusters


@kernel
def _choose(tree: _Condensed, below: Floats, chosen: Ints) -> None:
    """Gives each cluster the chosen one that holds it, if any."""
    for cluster in range(len(chosen) - 1, 0, -1):
        if tree.stabilities[cluster] >= below[cluster] * (1 - 1e-12):
            chosen[cluster] = cluster
        below[tree.parents[cluster]] += max(tree.stabilities[cluster], below[cluster])
    for cluster in range(1, len(chosen)):
        if chosen[tree.parents[cluster]] != NOISE:
            chosen[cluster] = chosen[tree.parents[cluster]]
