from functools import partial
from typing import Any

import numpy as np

from benchmarks.peers import hierarchical
from benchmarks.races.race import Peer, Race, not_comparable, same_labels
from kume import Result


def _same_heights(result: Result, linkage: Any) -> tuple[bool, str]:
    return bool(np.allclose(result.arrays["linkage"][:, 2], linkage[:, 2])), "same heights"


def _linkage(linkage: str, rows: int, features: int) -> Race:
    peer = Peer("fastcluster", partial(hierarchical.fastcluster_linkage, linkage), _same_heights)
    return Race(f"{linkage.title()} linkage", rows, features, "agglomerative", {"linkage": linkage, "k": 20}, [peer])


def _same_order(result: Result, order: Any) -> tuple[bool, str]:
    return result.arrays["order"].tolist() in (order, order[::-1]), "same order"


_BIRCHES = [
    Peer("betula-cluster", hierarchical.betula_birch, not_comparable("its threshold bounds a distance, not a radius")),
    Peer("scikit-learn", hierarchical.scikit_birch, same_labels()),
]
_ROCK = Peer("pyclustering", hierarchical.pyclustering_rock, not_comparable("it counts neighbours, not links"))
_CURE = Peer(
    "pyclustering", hierarchical.pyclustering_cure, same_labels(0.7)
)  # it departs from the paper in small ways

RACES = [
    _linkage("ward", 100_000, 2),
    _linkage("ward", 20_000, 16),
    _linkage("average", 20_000, 16),
    _linkage("complete", 20_000, 16),
    _linkage("centroid", 20_000, 16),
    Race("Genie, k=20", 200_000, 2, "genie", {"k": 20}, [Peer("genieclust", hierarchical.genie, same_labels())]),
    Race(
        "DIANA, k=20",
        1000,
        8,
        "diana",
        {"k": 20},
        [Peer("the definition in numpy", hierarchical.numpy_diana, same_labels())],
        has_stand_in=True,
    ),
    Race(
        "Monothetic, k=20",
        200_000,
        8,
        "monothetic",
        {"k": 20},
        [Peer("scikit-learn's regression tree", hierarchical.regression_tree, same_labels(0.999))],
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
        [Peer("the definition in numpy", hierarchical.numpy_bond_energy, _same_order)],
        has_stand_in=True,
        shape_data=np.abs,
    ),
]
