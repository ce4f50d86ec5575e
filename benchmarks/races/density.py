from typing import Any

import numpy as np
from scipy.spatial import KDTree

from benchmarks.peers import density
from benchmarks.races.race import Peer, Race, same_labels
from kume import Result
from kume.algorithms.arrays import Floats


def _with_25_neighbors(points: Floats) -> dict[str, Any]:
    """At the median row."""
    return {"eps": float(np.median(KDTree(points).query(points[:500], [25])[0])), "min_samples": 10}


def _same_cores(result: Result, labels: Any) -> tuple[bool, str]:
    """Peers give a border row to whichever cluster reaches it first."""
    ours, cores = result.labels, result.arrays["core_rows"]
    pairs = set(zip(ours[cores].tolist(), labels[cores].tolist(), strict=True))
    return bool(((ours < 0) == (labels < 0)).all()) and len(
        pairs
    ) == ours.max() + 1 == labels.max() + 1, "same cores and noise"


def _dbscan(rows: int, features: int, **others: Any) -> Race:
    peers = [
        Peer(name, run, _same_cores, ("eps",))
        for name, run in (others | {"scikit-learn": density.scikit_dbscan}).items()
    ]
    return Race("DBSCAN, about 25 neighbours", rows, features, "dbscan", _with_25_neighbors, peers)


_HDBSCAN = [Peer("hdbscan-rs", density.rust_hdbscan, same_labels(0.95))]  # they break equal heights differently
_MEAN_SHIFTS = [  # each bins its seeds in its own way
    Peer("mlpack", density.mlpack_mean_shift, same_labels(0.85)),
    Peer("scikit-learn", density.scikit_mean_shift, same_labels(0.85)),
]

RACES = [
    _dbscan(10**6, 2, dbscan=density.wang_dbscan),
    _dbscan(200_000, 5, rustcluster=density.rustcluster_dbscan),
    _dbscan(30_000, 32),
    Race("HDBSCAN, sizes 50 and 10", 200_000, 2, "hdbscan", {"min_size": 50, "min_samples": 10}, _HDBSCAN),
    Race("HDBSCAN, sizes 50 and 10", 50_000, 8, "hdbscan", {"min_size": 50, "min_samples": 10}, _HDBSCAN),
    Race("Mean shift, bandwidth 1.5, binned seeds", 20_000, 2, "mean_shift", {"bandwidth": 1.5}, _MEAN_SHIFTS),
]
