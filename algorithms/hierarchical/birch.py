"""BIRCH (Zhang, Ramakrishnan and Livny 1996). An entry holds its count, mean and squared error: the paper's sums of
squares lose everything to a large offset. A heavy row goes in as its copies would, so it may fill one entry and open
another."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from kume.algorithms.arrays import Floats, Ints, aligned
from kume.algorithms.clustering import Clustering, Points
from kume.algorithms.compute import progress
from kume.algorithms.compute.arithmetic import SLACK, dot, first_place, total
from kume.algorithms.compute.kernel import inlined, kernel
from kume.algorithms.compute.lanes import lane, lane_min, select, smaller, spread
from kume.algorithms.hierarchical.hierarchy import cut
from kume.algorithms.hierarchical.ward import ward
from kume.algorithms.models import Fitted, Model
from kume.algorithms.neighbors.centers import cluster_means, measured_from, squared_errors
from kume.algorithms.neighbors.decimals import on_integers
from kume.algorithms.neighbors.many_centers import nearest_of_many
from kume.algorithms.neighbors.metrics import PACKET, Space, squared_distances
from kume.algorithms.neighbors.union_find import singletons
from kume.algorithms.preparation.statistics import as_counts
from kume.algorithms.specs.algorithm import TreeCut
from kume.algorithms.specs.hierarchical import BirchParams

_LEAF = -1
_DEEPEST = 4096
_SLICE_CELLS = 1 << 17
_MOST_HALVINGS = 60
_ROOT, _NODES, _DEPTH, _IS_REFUSED = range(4)  # the last: the copies of a row have just filled an entry


class _Tree(NamedTuple):
    means: Floats  # (node, packet, feature, lane); infinite in an unused lane
    counts: Floats  # (node, entry): total weights
    errors: Floats
    children: Ints
    widths: Ints  # the entries in each node
    state: Ints


class Subclusters(Model):
    """A new row takes the label of its nearest subcluster."""

    kind = "subclusters"
    arrays = frozendict(subcluster_centers="float64 clusters features", subcluster_labels="int32 clusters")

    def label(self, new: Space, fitted: Fitted) -> Ints:
        nearest = nearest_of_many(new.points, fitted.arrays["subcluster_centers"])
        return np.take(fitted.arrays["subcluster_labels"], nearest)


def build(data: Points, params: BirchParams) -> Clustering:
    space = on_integers(data.space)
    points, origin, unit = space.points, space.points[0], space.metric.unit
    weights = None if data.weights is None else as_counts(data.weights)
    with progress.step(0, 0.6):
        if params.threshold is None:
            threshold = _default_threshold(points, weights) * params.default_factor
            centers, threshold = _enough_subclusters(points, weights, threshold, params)
        else:
            threshold = params.threshold / unit
            centers = _subclusters(points, weights, threshold, params.branching)
    with progress.step(0.6, 0.7):
        groups = cut(ward(Space(centers)), TreeCut(k=params.k)).labels if params.k else singletons(len(centers))
    with progress.step(0.7, 1):
        labels = np.concatenate([groups[nearest_of_many(some, centers)] for _, some in _slices(points)])
    return Clustering(
        labels,
        Subclusters(),
        resolved={"threshold": threshold * unit} if params.threshold is None else {},
        details={"subclusters": len(centers)},
        arrays={"subcluster_centers": (centers + origin) * unit},
        label_arrays={"subcluster_labels": groups},
    )


def _slices(points: Floats) -> Iterator[tuple[slice, Floats]]:
    """Measured from the first point, and a few at a time, so that no copy of them all is made."""
    size = max(4096, _SLICE_CELLS // points.shape[1])
    for start in range(0, len(points), size):
        rows = slice(start, start + size)
        yield rows, measured_from(points[0], points[rows])
        progress.report(min(1, (start + size) / len(points)))


def _default_threshold(points: Floats, weights: Floats | None) -> float:
    together = np.zeros(len(points), np.int32)
    errors = squared_errors(points, together, cluster_means(points, together, 1, weights))
    variance = total(errors) / len(points) if weights is None else dot(errors, weights) / total(weights)
    return math.sqrt(variance) / 4 or 1


def _enough_subclusters(
    points: Floats, weights: Floats | None, threshold: float, params: BirchParams
) -> tuple[Floats, float]:
    """Halves the threshold until there are k of them, and gives it too."""
    centers = _subclusters(points, weights, threshold, params.branching)
    for _ in range(_MOST_HALVINGS):
        if len(centers) >= (params.k or 0):
            break
        threshold /= 2
        centers = _subclusters(points, weights, threshold, params.branching)
    return centers, threshold


def _subclusters(points: Floats, weights: Floats | None, threshold: float, branching: int) -> Floats:
    features, packets = points.shape[1], branching // PACKET + 1  # room for one entry too many
    nodes = aligned((16, packets, features, PACKET), fill=np.inf)
    entries = (len(nodes), packets * PACKET)
    tables = np.zeros(entries), np.zeros(entries), np.full(entries, _LEAF, np.int32)
    tree = _Tree(nodes, *tables, np.zeros(len(nodes), np.int32), np.array([0, 1, 1, 0], np.int32))
    scratch = np.empty((_DEEPEST, 2), np.int32), np.empty((2, features))
    limit = min(threshold, 1e150) ** 2 * SLACK
    for rows, some in _slices(points):
        row, copies = 0, np.ones(len(some)) if weights is None else weights[rows].copy()
        while (row := _insert_rows(row, some, copies, tree, limit, branching, *scratch)) < len(some):
            tree = _Tree._make([*map(_doubled, tree[:-1], (np.inf, 0, 0, _LEAF, 0), strict=True), tree.state])
    in_leaves = (tree.children == _LEAF) & (np.arange(entries[1]) < tree.widths[:, None])
    return np.ascontiguousarray(tree.means.transpose(0, 1, 3, 2).reshape(*in_leaves.shape, features)[in_leaves])


def _doubled(table: Any, filler: float) -> np.ndarray:
    longer = aligned((2 * len(table), *table.shape[1:]), table.dtype, filler)
    longer[: len(table)] = table
    return longer


@inlined
def _is_full(tree: _Tree) -> bool:
    """Whether one more row might need more nodes than there are."""
    return bool(tree.state[_NODES] + tree.state[_DEPTH] + 1 > len(tree.widths))


@kernel
def _insert_rows(
    row: int, points: Floats, copies: Floats, tree: _Tree, limit: float, branching: int, path: Ints, poles: Floats
) -> int:
    """Goes on from `row` until the tree is full, and gives the row reached. Uses up each row's `copies`."""
    while row < len(points) and not _is_full(tree):
        leaf, entry, key = _descend(tree, points, row, path)
        count, joining = tree.counts[leaf, entry], 0.0
        if tree.widths[leaf] and not tree.state[_IS_REFUSED]:
            joining = _copies_that_fit(count, tree.errors[leaf, entry], key, copies[row], limit)
        tree.state[_IS_REFUSED] = 0 < joining < copies[row]
        if joining:
            tree.errors[leaf, entry] += key * (count * joining / (count + joining))
        else:  # one copy opens an entry, and the others follow after any split
            joining, entry = min(copies[row], 1.0), tree.widths[leaf]
            tree.counts[leaf, entry], tree.errors[leaf, entry], path[tree.state[_DEPTH] - 1, 1] = 0.0, 0.0, entry
            tree.widths[leaf] += 1
        _add_along(tree, path, points, row, joining)
        if tree.widths[leaf] > branching:
            _split_upwards(tree, path, branching, poles)
        copies[row] -= joining
        if not copies[row]:
            row += 1
    return row


@inlined
def _descend(tree: _Tree, points: Floats, row: int, path: Ints) -> tuple[int, int, float]:
    """Records the nearest entry on each level, and gives the leaf, its entry and the squared distance to that."""
    node, leaf, entry, key = tree.state[_ROOT], 0, 0, 0.0
    for depth in range(tree.state[_DEPTH]):
        entry, key = _nearest_entry(tree, node, points, row)
        path[depth, 0], path[depth, 1] = node, entry
        leaf, node = node, tree.children[node, entry]
    return leaf, entry, key


@inlined
def _copies_that_fit(count: float, error: float, key: float, copies: float, limit: float) -> float:
    """How many join an entry, one after another, before one would take its squared radius past the limit."""
    first = min(copies, 1.0)
    if error + key * (count * first / (count + first)) > limit * (count + first):
        return 0.0
    if copies == first or key <= limit:
        return copies
    # At t times its count, the entry is too wide between the roots of (limit / key) t² − slope t + 1.
    slope = 1 + error / (key * count)
    discriminant = slope * slope - 4 * limit / key
    if discriminant <= 0:
        return copies
    larger_sum = slope + math.sqrt(discriminant)
    room = count * (2 / larger_sum - 1)
    fitting = max(1.0, room - room % 1)
    fitting_again = count * (larger_sum * key / (2 * limit) - 1)
    return min(copies, fitting) if fitting + 1 < fitting_again else copies


@inlined
def _add_along(tree: _Tree, path: Ints, points: Floats, row: int, copies: float) -> None:
    for depth in range(tree.state[_DEPTH]):
        node, entry = path[depth, 0], path[depth, 1]
        count, means = tree.counts[node, entry], tree.means[node, entry // PACKET]
        tree.counts[node, entry], parts = count + copies, (count + copies) / copies
        for feature in range(points.shape[1]):
            mean, value = means[feature, entry % PACKET], points[row, feature]
            means[feature, entry % PACKET] = mean + (value - mean) / parts if count else value


@inlined
def _nearest_entry(tree: _Tree, node: int, points: Floats, row: int) -> tuple[int, float]:
    least, places = spread(np.inf, PACKET), spread(0, PACKET)
    for first in range(0, tree.widths[node], PACKET):
        keys = squared_distances(tree.means[node, first // PACKET], points, row)
        least, places = smaller(keys, least), select(keys < least, first, places)
    return first_place(least, places), lane(lane_min(least), 0)


@kernel
def _split_upwards(tree: _Tree, path: Ints, branching: int, poles: Floats) -> None:
    for depth in range(tree.state[_DEPTH] - 1, -1, -1):
        node = path[depth, 0]
        if tree.widths[node] <= branching:
            return
        sibling = _new_node(tree)
        _share_out(tree, node, sibling, poles)
        if depth:
            parent, entry = path[depth - 1, 0], path[depth - 1, 1]
        else:
            parent, entry = _new_node(tree), 0
            tree.widths[parent], tree.state[_ROOT] = 1, parent
            tree.state[_DEPTH] += 1
        _summarise(tree, node, parent, entry)
        _summarise(tree, sibling, parent, tree.widths[parent])
        tree.widths[parent] += 1


@inlined
def _new_node(tree: _Tree) -> int:
    tree.state[_NODES] += 1
    return int(tree.state[_NODES] - 1)


@inlined
def _gap(tree: _Tree, node: int, entry: int, point: Floats) -> float:
    squares = 0.0
    for feature in range(len(point)):
        squares += (tree.means[node, entry // PACKET, feature, entry % PACKET] - point[feature]) ** 2
    return squares


@kernel
def _share_out(tree: _Tree, node: int, sibling: int, poles: Floats) -> None:
    """Parts a node's entries around their farthest pair."""
    width, farthest, first, second = tree.widths[node], -1.0, 0, 1
    for one in range(width):
        for other in range(one + 1, width):
            gap = _gap(tree, node, other, tree.means[node, one // PACKET, :, one % PACKET])
            if gap > farthest:
                farthest, first, second = gap, one, other
    for feature in range(poles.shape[1]):
        poles[0, feature] = tree.means[node, first // PACKET, feature, first % PACKET]
        poles[1, feature] = tree.means[node, second // PACKET, feature, second % PACKET]
    tree.widths[node] = 0
    for entry in range(width):
        stays = entry == first or _gap(tree, node, entry, poles[0]) < _gap(tree, node, entry, poles[1])
        home = node if stays else sibling
        place = tree.widths[home]
        tree.widths[home] += 1
        tree.counts[home, place], tree.errors[home, place] = tree.counts[node, entry], tree.errors[node, entry]
        tree.children[home, place] = tree.children[node, entry]
        for feature in range(poles.shape[1]):
            mean = tree.means[node, entry // PACKET, feature, entry % PACKET]
            tree.means[node, entry // PACKET, feature, entry % PACKET] = np.inf
            tree.means[home, place // PACKET, feature, place % PACKET] = mean


@kernel
def _summarise(tree: _Tree, node: int, parent: int, entry: int) -> None:
    """Makes a parent's entry stand for a node. Only a leaf's entries need their squared error."""
    count = 0.0
    for part in range(tree.widths[node]):
        count += tree.counts[node, part]
    tree.counts[parent, entry], tree.children[parent, entry] = count, node
    for feature in range(tree.means.shape[2]):
        weighted = 0.0
        for part in range(tree.widths[node]):
            weighted += tree.counts[node, part] * tree.means[node, part // PACKET, feature, part % PACKET]
        tree.means[parent, entry // PACKET, feature, entry % PACKET] = weighted / count
