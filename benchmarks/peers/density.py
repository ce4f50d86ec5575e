from functools import cache, partial
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from algorithms.arrays import Floats
from algorithms.report import Outcome
from benchmarks.data import blobs
from benchmarks.peers.race import Peer, Race, same_labels


@cache
def _eps(rows: int, features: int) -> float:
    """The radius that holds 25 neighbours at the median row."""
    points = blobs(rows, features)
    return float(np.median(KDTree(points).query(points[:500], [25])[0]))


def _wang(eps: float, points: Floats) -> Any:
    import dbscan

    return dbscan.DBSCAN(points, eps=eps, min_samples=10)[0]


def _rustcluster(eps: float, points: Floats) -> Any:
    import rustcluster

    return rustcluster.DBSCAN(eps, 10).fit_predict(points)


def _scikit_dbscan(eps: float, points: Floats) -> Any:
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
        Peer(name, partial(lambda run, points: run(_eps(rows, features), points), run), _same_cores)
        for name, run in (others | {"scikit-learn": _scikit_dbscan}).items()
    ]
    task = "DBSCAN, about 25 neighbours"
    return Race(task, rows, features, "dbscan", lambda _: {"eps": _eps(rows, features), "min_samples": 10}, peers, 1)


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
    Race("HDBSCAN, sizes 50 and 10", 200_000, 2, "hdbscan", {"min_size": 50, "min_samples": 10}, _HDBSCAN, 1),
    Race("HDBSCAN, sizes 50 and 10", 50_000, 8, "hdbscan", {"min_size": 50, "min_samples": 10}, _HDBSCAN, 1),
    Race("Mean shift, bandwidth 1.5, binned seeds", 20_000, 2, "mean_shift", {"bandwidth": 1.5}, _MEAN_SHIFTS, 1),
]
