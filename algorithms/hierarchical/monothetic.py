"""Monothetic division: every split asks one question about one feature, so every cluster is a rule."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from kume.algorithms.arrays import Floats, Ints
from kume.algorithms.clustering import Clustering, Points
from kume.algorithms.compute.arithmetic import total
from kume.algorithms.compute.linear_algebra import product
from kume.algorithms.geometry.splits import grow_splits, leaves_of
from kume.algorithms.hierarchical.hierarchy import hierarchy_of_groups
from kume.algorithms.models import Fitted, Model
from kume.algorithms.neighbors.centers import cluster_means, squared_errors
from kume.algorithms.neighbors.metrics import Space
from kume.algorithms.neighbors.union_find import singletons
from kume.algorithms.specs.algorithm import WithK


class Splits(Model):
    """A new row goes to the leaf that the splits lead to."""

    kind = "splits"
    arrays = frozendict(splits="float64 splits fields", leaf_labels="int32 leaves")

    def label(self, new: Space, fitted: Fitted) -> Ints:
        return np.take(fitted.arrays["leaf_labels"], leaves_of(new.points, fitted.arrays["splits"]))

    def check(self, arrays: Mapping[str, np.ndarray], features: int) -> None:
        super().check(arrays, features)
        leaf, feature, _, _ = arrays["splits"].T
        is_valid = (leaf >= 0) & (leaf <= np.arange(len(leaf))) & (feature >= 0) & (feature < features)
        if not is_valid.all() or len(arrays["leaf_labels"]) != len(leaf) + 1:
            raise ValueError("its splits do not make a tree")


def build(data: Points, params: WithK) -> Clustering:
    points, weights = data.space.points, data.weights
    binary = all(((some == 0) | (some == 1)).all() for some in (points[:16], points))
    choose = partial(_most_associated, points, weights) if binary else None
    grown = grow_splits(points, points, params.k, choose, weights=weights)
    splits, leaves = np.array(grown, np.float64).reshape(-1, 4), len(grown) + 1
    labels = leaves_of(points, splits)
    errors = squared_errors(points, labels, cluster_means(points, labels, leaves, weights))
    error = total(errors if weights is None else errors * weights)
    # A split's height is the squared error of the whole partition before it.
    undoing = np.column_stack([splits[:, 0], np.arange(1, leaves)]).astype(np.int32)[::-1]
    hierarchy = hierarchy_of_groups(labels, undoing, error + np.cumsum(splits[::-1, 3]))
    return Clustering(
        labels,
        Splits(),
        details={"squared_error": error, "criterion": "association" if binary else "squared_error"},
        arrays={"splits": splits},
        label_arrays={"leaf_labels": singletons(leaves)},
        linkage=hierarchy.linkage,
    )


def _most_associated(points: Floats, weights: Floats | None, rows: Ints) -> int:
    """The feature with the largest sum of |ad − bc| over its 2 × 2 tables with the others."""
    members = points[rows]
    weighted, count = (members, len(rows)) if weights is None else (members * weights[rows, None], weights[rows].sum())
    both = product(weighted.T, members)
    ones = np.diagonal(both)
    association = np.abs(count * both - np.outer(ones, ones))
    np.fill_diagonal(association, 0)
    sums = np.where((members != members[0]).any(axis=0), association.sum(axis=1), -1)
    rounding = 1e-14 * abs(sums.max())  # of fractional weights, which must not decide a tie
    return int((sums >= sums.max() - rounding).argmax())
