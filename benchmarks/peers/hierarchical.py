from functools import partial
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist, squareform

from benchmarks.peers.race import Peer, Race, not_comparable, same_labels
from kume.algorithms.arrays import Floats
from tests.support import tree_oracles
from tests.support.jobs import Outcome


def _fastcluster(linkage: str, points: Floats) -> Any:
    import fastcluster

    return (fastcluster.linkage_vector if linkage in ("ward", "centroid") else fastcluster.linkage)(points, linkage)


def _same_heights(outcome: Outcome, linkage: Any) -> tuple[bool, str]:
    return bool(np.allclose(outcome.arrays["linkage"][:, 2], linkage[:, 2])), "same heights"


def _linkage(linkage: str, rows: int, features: int) -> Race:
    peer = Peer("fastcluster", partial(_fastcluster, linkage), _same_heights)
    return Race(f"{linkage.title()} linkage", rows, features, "agglomerative", {"linkage": linkage, "k": 20}, [peer])


def _genieclust(points: Floats) -> Any:
    import genieclust

    return genieclust.Genie(20, gini_threshold=0.3).fit_predict(points)


def _numpy_diana(points: Floats) -> Any:
    return tree_oracles.diana(squareform(pdist(points)), 20)


def _regression_tree(points: Floats) -> Any:
    from sklearn.tree import DecisionTreeRegressor

    return DecisionTreeRegressor(max_leaf_nodes=20).fit(points, points).apply(points)


def _scikit_birch(points: Floats) -> Any:
    from sklearn.cluster import Birch

    return Birch(threshold=1, n_clusters=None).fit_predict(points)


def _betula(points: Floats) -> Any:
    from betula_cluster import Betula

    options = {"feature": "spherical", "method": "kmeans", "n_init": 1, "max_iter": 1, "max_leaves": 10**6}
    return Betula(threshold=1.0, branching=50, leaf_cap=50, **options).fit_predict(points)


def _pyclustering_cure(points: Floats) -> Any:
    from pyclustering.cluster.cure import cure

    return tree_oracles.as_labels(cure(points.tolist(), 20, 5, 0.3).process().get_clusters())


def _pyclustering_rock(points: Floats) -> Any:
    from pyclustering.cluster.rock import rock

    # One column a value. Within this radius, two rows share at least 6 of their 8 values, as at theta 0.5.
    flags = np.hstack([column[:, None] == np.unique(column) for column in points.T]).astype(float)
    return rock(flags.tolist(), 2.1, 20, 0.5).process().get_clusters()


def _numpy_bond_energy(points: Floats) -> Any:
    """Best insertion, with each step's gains as one array."""
    padded = np.pad(points, ((0, 1), (0, 0)))
    bonds, order, left = padded @ padded.T, [-1, 0, -1], list(range(1, len(points)))
    while left:
        beside = bonds[order][:, left]
        gains = beside[:-1] + beside[1:] - bonds[order[:-1], order[1:]][:, None]
        gap, row = divmod(int(gains.argmax()), len(left))
        order.insert(gap + 1, left.pop(row))
    return order[1:-1]


def _same_order(outcome: Outcome, order: Any) -> tuple[bool, str]:
    return outcome.arrays["order"].tolist() in (order, order[::-1]), "same order"


_BIRCHES = [
    Peer("betula-cluster", _betula, not_comparable("its threshold bounds a distance, not a radius")),
    Peer("scikit-learn", _scikit_birch, same_labels()),
]
_ROCK = Peer("pyclustering", _pyclustering_rock, not_comparable("it counts neighbours, not links"))
_CURE = Peer("pyclustering", _pyclustering_cure, same_labels(0.7))  # it departs from the paper in small ways

RACES = [
    _linkage("ward", 100_000, 2),
    _linkage("ward", 20_000, 16),
    _linkage("average", 20_000, 16),
    _linkage("complete", 20_000, 16),
    _linkage("centroid", 20_000, 16),
    Race("Genie, k=20", 200_000, 2, "genie", {"k": 20}, [Peer("genieclust", _genieclust, same_labels())]),
    Race(
        "DIANA, k=20",
        1000,
        8,
        "diana",
        {"k": 20},
        [Peer("the definition in numpy", _numpy_diana, same_labels())],
        has_stand_in=True,
    ),
    Race(
        "Monothetic, k=20",
        200_000,
        8,
        "monothetic",
        {"k": 20},
        [Peer("scikit-learn's regression tree", _regression_tree, same_labels(0.999))],
        has_stand_in=True,
    ),
    Race("BIRCH, threshold 1", 200_000, 4, "birch", {"threshold": 1}, _BIRCHES),
    Race("CURE, k=20, 5 representatives", 5000, 2, "cure", {"k": 20, "representatives": 5}, [_CURE]),
    Race("ROCK, k=20", 1000, 8, "rock", {"k": 20}, [_ROCK], shape_data=lambda points: np.floor(points / 4)),
    Race(
        "Bond energy",
        1000,
        8,
        "bond_energy",
        {"k": 20},
        [Peer("the definition in numpy", _numpy_bond_energy, _same_order)],
        has_stand_in=True,
        shape_data=np.abs,
    ),
]
