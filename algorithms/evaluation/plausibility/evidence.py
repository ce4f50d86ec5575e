"""What can be measured about a partition with no truth: how it sits in the neighbour graph, among the density's modes,
and as a mixture. The survey of the data is made once, on a sample, and serves any number of partitions."""

import math

import numpy as np

from kume.algorithms.arrays import Floats, Ints
from kume.algorithms.compute.kernel import kernel
from kume.algorithms.compute.meter import add_estimated_flops
from kume.algorithms.evaluation.copies import shuffled_samples
from kume.algorithms.evaluation.labels import by_first_appearance
from kume.algorithms.evaluation.plausibility import shapes
from kume.algorithms.evaluation.plausibility.modes import account_for_modes, find_modes
from kume.algorithms.evaluation.silhouette import silhouette
from kume.algorithms.neighbors.centers import cluster_weights
from kume.algorithms.neighbors.metrics import Space, lengths
from kume.algorithms.neighbors.nearest import nearest_neighbors
from kume.algorithms.neighbors.tree import build_tree

SURVEYED_ROWS = 2500
_NEIGHBORS = 16
_SILHOUETTE_ROWS = 700
_MOST_CLUSTERS = 100  # smaller ones count as noise
_SCALES = ("fine", "medium", "coarse")

NAMES = (
    *("log_rows", "log_features", "log_dimension", "evenness", "has_coordinates", "copies", "ties"),
    *("log_clusters", "balance", "smallest", "largest", "noise", "noise_sparseness", "silhouette"),
    *(
        "cut_of_3",
        "cut_of_8",
        "cut_of_16",
        "worst_leak",
        "mean_leak",
        "least_valley",
        "mean_valley",
        "density_contrast",
        "density_spread",
    ),
    *(f"{scale}_{name}" for scale in _SCALES for name in ("worst_hidden", "all_hidden", "least_own", "mean_own")),
    *shapes.NAMES,
)


class Survey:
    """Weights decide which rows are drawn, and the shares of the clusters and the noise. Densities and shapes count a
    drawn row once, as copies would be infinitely dense."""

    def __init__(self, space: Space, seed: int = 0, weights: Floats | None = None) -> None:
        total, features = space.points.shape
        ((rows, _, stands_for),) = shuffled_samples(np.arange(total), weights, seed, SURVEYED_ROWS)
        tree = build_tree(space.subset(rows))
        found = nearest_neighbors(tree, _NEIGHBORS)
        self._rows, self._space, self._neighbors = rows[tree.order], Space(tree.points, tree.metric), found.positions
        self._weights = stands_for[tree.order]
        self._is_scored = tree.order < _SILHOUETTE_ROWS
        distances = lengths(tree.metric, found.keys.ravel()).reshape(found.keys.shape)
        # Distances get a floor, or identical rows would be infinitely dense.
        floor = np.median(distances[distances > 0]) / 8 if distances.any() else 1.0
        logs = np.log(np.maximum(distances, floor))
        dimension = 1 / max(float((logs[:, -1:] - logs).mean()), 1 / 30)

        fine, medium, coarse = logs[:, :3].mean(axis=1), logs[:, :8][:, -4:].mean(axis=1), logs[:, -6:].mean(axis=1)
        medium = (medium + medium[found.positions[:, :6]].mean(axis=1)) / 2
        for _ in range(4):
            coarse = coarse[found.positions].mean(axis=1)
        self._levels, near, least = medium, found.positions[:, :10], max(4, len(rows) // 400)
        self._modes = [
            find_modes(found.positions, logs, fine, least),
            find_modes(near, np.maximum(np.maximum(medium[:, None], medium[near]), logs[:, :10]), medium, least),
            find_modes(near, np.maximum(coarse[:, None], coarse[near]), coarse, 2 * least),
        ]
        has_coordinates = tree.metric.has_means
        log_reach = float(logs[:, :4][:, -1].mean()) - math.log(tree.metric.unit)
        self._shapes = shapes.Shapes(tree.points, log_reach, min(4, logs.shape[1])) if has_coordinates else None
        width = min(features, 64) if has_coordinates else dimension
        self._of_data = [
            math.log(len(rows)),
            math.log(width),
            math.log(dimension),
            self._shapes.evenness if self._shapes else 1,
            has_coordinates,
            float((distances[:, 0] == 0).mean()),
            float((distances[:, 1:] <= distances[:, :-1] * (1 + 1e-4)).sum() / distances.size),
        ]
        self._flops_a_partition = 4 * len(rows) * min(features, 8) ** 2
        add_estimated_flops(len(rows) * (12 * _NEIGHBORS + 2 * min(features, 64) * features))

    def evidence(self, all_labels: Ints) -> Floats | None:
        """In the order of NAMES. None unless there are two clusters with a few rows each."""
        numbering = by_first_appearance(all_labels[self._rows], 2)
        if len(numbering.sizes) > _MOST_CLUSTERS:
            numbering = by_first_appearance(numbering.labels, int(np.sort(numbering.sizes)[-_MOST_CLUSTERS - 1]) + 1)
        labels, sizes = numbering.labels, numbering.sizes.astype(np.int64)
        if len(sizes) < 2:
            return None
        totals, noise = cluster_weights(labels, len(sizes), self._weights), labels < 0
        shares, noise_share = totals / totals.sum(), self._weights[noise].sum() / self._weights.sum()
        sparseness = self._levels[noise].mean() - self._levels[~noise].mean() if noise.any() else 0
        of_sizes = [
            math.log(len(sizes)),
            -shares @ np.log(shares) / math.log(len(sizes)),
            math.log(shares.min() * len(sizes)),
            shares.max(),
        ]
        width = silhouette(self._space, labels, np.flatnonzero(self._is_scored & ~noise)) or 0
        of_graph = _in_graph(self._neighbors, self._levels, labels, shares, np.zeros((len(sizes), 5)))
        strongest = np.empty(len(sizes), np.int32)
        of_modes = [value for modes in self._modes for value in account_for_modes(modes, labels, shares, strongest)]
        of_shapes = self._shapes.evidence(labels, sizes) if self._shapes else [0.0] * len(shapes.NAMES)
        add_estimated_flops(self._flops_a_partition)
        return np.array(
            [*self._of_data, *of_sizes, math.sqrt(noise_share), sparseness, width, *of_graph, *of_modes, *of_shapes]
        )


@kernel
def _in_graph(neighbors: Ints, levels: Floats, labels: Ints, shares: Floats, sums: Floats) -> tuple[float, ...]:
    """How many neighbours lie across a boundary, and how sparse it is there against the clusters' insides."""
    members, inside, inside_squares, crossings, at_boundary = sums[:, 0], sums[:, 1], sums[:, 2], sums[:, 3], sums[:, 4]
    cut_of_3 = cut_of_8 = cut_of_all = 0
    for point in range(len(labels)):
        own, level = labels[point], levels[point] - levels[0]
        if own < 0:
            continue
        members[own] += 1
        inside[own] += level
        inside_squares[own] += level * level
        for place in range(neighbors.shape[1]):
            other = neighbors[point, place]
            if labels[other] != own and labels[other] >= 0:
                cut_of_3, cut_of_8, cut_of_all = cut_of_3 + (place < 3), cut_of_8 + (place < 8), cut_of_all + 1
                if place < 8:
                    for side in (own, labels[other]):
                        crossings[side] += 1
                        at_boundary[side] += max(levels[point], levels[other]) - levels[0]
    worst_leak = mean_leak = mean_valley = mean_level = level_squares = spread = 0.0
    least_valley = 1.0
    for cluster in range(len(shares)):
        level, share = inside[cluster] / members[cluster], shares[cluster]
        leak = crossings[cluster] / members[cluster] ** 0.5 / 8  # a boundary grows as the root of the area within
        valley = min(1.0, at_boundary[cluster] / crossings[cluster] - level) if crossings[cluster] else 1.0
        mean_leak, mean_valley = mean_leak + share * leak, mean_valley + share * valley
        mean_level, level_squares = mean_level + share * level, level_squares + share * level * level
        spread += share * math.sqrt(max(0.0, inside_squares[cluster] / members[cluster] - level * level))
        if share * len(shares) > 0.1:
            worst_leak, least_valley = max(worst_leak, leak), min(least_valley, valley)
    rows, contrast = len(labels), math.sqrt(max(0.0, level_squares - mean_level * mean_level))
    cuts = math.sqrt(cut_of_3 / (3 * rows)), math.sqrt(cut_of_8 / (8 * rows)), math.sqrt(cut_of_all / (16 * rows))
    return (
        cuts[0],
        cuts[1],
        cuts[2],
        math.sqrt(worst_leak),
        math.sqrt(mean_leak),
        least_valley,
        mean_valley,
        contrast,
        spread,
    )
