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
from kume.algorithms.density.cores import NEARLY, core_keys, require_weight
from kume.algorithms.geometry.spanning_tree import spanning_tree
from kume.algorithms.hierarchical.hierarchy import hierarchy_of
from kume.algorithms.models import Fitted, NearestRows
from kume.algorithms.neighbors.centers import cluster_weights
from kume.algorithms.neighbors.metrics import Space, lengths
from kume.algorithms.neighbors.nearest import keys_at_rank, nearest_neighbors
from kume.algorithms.neighbors.search import REACH, weigh_tree
from kume.algorithms.neighbors.sites import find_sites
from kume.algorithms.neighbors.union_find import singletons
from kume.algorithms.specs.density import HdbscanParams
from kume.algorithms.specs.result import NOISE

_LARGEST_MIN_SIZE = 10**9


class DensityTree(NamedTuple):
    """Its nodes are the rows, then the merges. A row is like a merge of its own copies, at its core distance."""

    linkage: Floats
    heights: Floats
    sizes: Floats  # total weights
    weights: Floats | None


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


def build(data: Points, params: HdbscanParams) -> DensityTree:
    require_weight(data.weights, params.min_samples, "min_samples")
    with progress.step(0, 0.15):
        sites = find_sites(data.space)
    tree, rows = sites.tree, singletons(len(sites.of_point))
    weights = cluster_weights(sites.of_point, len(tree.points), data.weights)
    min_samples = min(params.min_samples, round(weights.sum()))
    with progress.step(0.15, 0.35):
        if (weights == 1).all():
            cores = keys_at_rank(tree, min_samples - 1)
        else:
            cores = core_keys(tree, nearest_neighbors(tree, min_samples - 1), weights, min_samples)
    del weights
    weighting = weigh_tree(tree, REACH, cores)
    with progress.step(0.35, 0.6):
        listed = nearest_neighbors(tree, 8, weighting=weighting)
    with progress.step(0.6, 1):
        edges = spanning_tree(tree, listed, weighting)
    del listed
    firsts = looked_up(sites.first_points, sites.of_point)
    later = rows[firsts != rows]  # a copy reaches its first at their core distance
    ends = np.vstack([np.column_stack([firsts[later], later]), looked_up(sites.first_points, edges.ends)])
    keys = np.concatenate([weighting.of_point[sites.of_point[later]], edges.keys])
    order = np.argsort(keys)
    linkage = hierarchy_of(ends.take(order, axis=0), lengths(tree.metric, keys[order])).linkage
    del ends, keys, order, edges
    heights = np.concatenate([lengths(tree.metric, cores[sites.of_point], in_place=True), linkage[:, 2]])
    return DensityTree(linkage, heights, _node_sizes(linkage, data.weights), data.weights)


def cut(full: DensityTree, params: HdbscanParams) -> Clustering:
    linkage, count, total_weight = full.linkage, len(full.linkage) + 1, full.sizes[-1]
    min_size = params.min_size or min(max(5, round(math.sqrt(total_weight))), _LARGEST_MIN_SIZE)
    require_weight(full.weights, min_size, "min_size")
    least_size = min_size * NEARLY
    most = 2 * min(count, int(total_weight / least_size)) + 1
    tree = _Condensed(
        np.zeros(most, np.int32), np.full(most, np.inf), np.zeros(most), np.zeros(2 * count - 1, np.int32)
    )
    scratch = singletons(count - 1), np.zeros(count - 1, np.int32), np.zeros(2 * count - 1, np.bool_)
    clusters = _condense(linkage, full.heights, full.sizes, least_size, _least_height(full), tree, *scratch)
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


def _node_sizes(linkage: Floats, weights: Floats | None) -> Floats:
    sizes = np.concatenate([np.ones(len(linkage) + 1) if weights is None else weights, linkage[:, 3]])
    if weights is not None:
        _add_up_parts(linkage, sizes)
    return sizes


@kernel
def _add_up_parts(linkage: Floats, sizes: Floats) -> None:
    for merge in range(len(linkage)):
        sizes[len(linkage) + 1 + merge] = sizes[int(linkage[merge, 0])] + sizes[int(linkage[merge, 1])]


def _least_height(full: DensityTree) -> float:
    """Copies are infinitely dense. They count as twice as dense as anything else, so that sums stay finite."""
    is_merge = full.sizes > 1  # a heavy row is a merge of its copies
    is_merge[len(full.linkage) + 1 :] = True
    heights = full.heights[is_merge & (full.heights > 0)]
    return float(heights.min()) / 2 if len(heights) else 1.0


@kernel
def _condense(
    linkage: Floats,
    heights: Floats,
    sizes: Floats,
    min_size: float,
    least_height: float,
    tree: _Condensed,
    steps: Ints,
    large: Ints,
    fallen: Flags,
) -> int:
    """`steps` gets, for each merge, the top merge of its step; `large`, the large parts that a step splits into."""
    count = len(linkage) + 1
    for merge in range(count - 2, -1, -1):
        for side in range(2):
            node = int(linkage[merge, side])
            if node >= count and heights[node] == linkage[merge, 2]:
                steps[node - count] = steps[merge]
            elif sizes[node] >= min_size and heights[node] < linkage[merge, 2]:
                large[steps[merge]] += 1
    clusters = 1
    for merge in range(count - 2, -1, -1):
        cluster, height = tree.of_node[count + merge], max(linkage[merge, 2], least_height)
        for side in range(2):
            node = int(linkage[merge, side])
            tree.of_node[node], fallen[node] = cluster, fallen[count + merge]
            if fallen[node] or (node >= count and steps[node - count] == steps[merge]):
                continue
            is_large = sizes[node] >= min_size and heights[node] < linkage[merge, 2]
            if is_large and large[steps[merge]] == 1:
                continue  # the cluster goes on in this part
            tree.stabilities[cluster] += sizes[node] * (1 / height - 1 / tree.births[cluster])
            fallen[node] = not is_large
            if is_large:
                tree.parents[clusters], tree.births[clusters], tree.of_node[node] = cluster, height, clusters
                clusters += 1
    for row in range(count):
        if not fallen[row]:  # heavy enough to be a cluster alone, until its copies part
            cluster, height = tree.of_node[row], max(heights[row], least_height)
            tree.stabilities[cluster] += sizes[row] * (1 / height - 1 / tree.births[cluster])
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
