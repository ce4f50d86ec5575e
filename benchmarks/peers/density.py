from typing import Any

import numpy as np
from scipy.spatial import KDTree

from benchmarks.peers.race import Peer, Race, same_labels
from kume.algorithms.arrays import Floats
from tests.support.jobs import Outcome


def _with_25_neighbors(points: Floats) -> dict[str, Any]:
    """At the median row."""
    return {"eps": float(np.median(KDTree(points).query(points[:500], [25])[0])), "min_samples": 10}


def _wang(points: Floats, eps: float) -> Any:
    import dbscan

    return dbscan.DBSCAN(points, eps=eps, min_samples=10)[0]


def _rustcluster(points: Floats, eps: float) -> Any:
    import rustcluster

    return rustcluster.DBSCAN(eps, 10).fit_predict(points)


def _scikit_dbscan(points: Floats, eps: float) -> Any:
    from sklearn.cluster import DBSCAN

    return DBSCAN(eps, min_samples=10, n_jobs=2).fit_predict(points)


def _same_cores(outcome: Outcome, labels: Any) -> tuple[bool, str]:
    """Peers give a border row to whichever cluster reaches it first."""
    ours, cores = outcome.arrays["labels"], outcome.arrays["core_rows"]
    pairs = set(zip(ours[cores].tolist(), labels[cores].tolist(), strict=True))
    return bool(((ours < 0) == (labels < 0)).all()) and len(
        pairs
    ) == ours.max() + 1 == labels.max() + 1, "same cores and noise"


def _dbscan(rows: int, features: int, **others: Any) -> Race:
    peers = [
        Peer(name, run, _same_cores, ("eps",)) for name, run in (others | {"scikit-learn": _scikit_dbscan}).items()
    ]
    return Race("DBSCAN, about 25 neighbours", rows, features, "dbscan", _with_25_neighbors, peers)


def _hdbscan_rs(points: Floats) -> Any:
    import hdbscan_rs

    return hdbscan_rs.HDBSCAN(min_cluster_size=50, min_samples=10).fit_predict(points)


def _mlpack_mean_shift(points: Floats) -> Any:
    import mlpack

    return mlpack.mean_shift(input_=points, radius=1.5, labels_only=True)["output"].ravel()


def _scikit_mean_shift(points: Floats) -> Any:
    from sklearn.cluster import MeanShift

    return MeanShift(bandwidth=1.5, bin_seeding=True).fit_predict(points)


_HDBSCAN = [Peer("hdbscan-rs", _hdbscan_rs, same_labels(0.95))]  # they break equal heights differently
_MEAN_SHIFTS = [  # each bins its seeds in its own way
    Peer("mlpack", _mlpack_mean_shift, same_labels(0.85)),
    Peer("scikit-learn", _scikit_mean_shift, same_labels(0.85)),
]

RACES = [
    _dbscan(10**6, 2, dbscan=_wang),
    _dbscan(200_000, 5, rustcluster=_rustcluster),
    _dbscan(30_000, 32),
    Race("HDBSCAN, sizes 50 and 10", 200_000, 2, "hdbscan", {"min_size": 50, "min_samples": 10}, _HDBSCAN),
    Race("HDBSCAN, sizes 50 and 10", 50_000, 8, "hdbscan", {"min_size": 50, "min_samples": 10}, _HDBSCAN),
    Race("Mean shift, bandwidth 1.5, binned seeds", 20_000, 2, "mean_shift", {"bandwidth": 1.5}, _MEAN_SHIFTS),
]
