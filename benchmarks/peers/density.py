from typing import Any

import numpy as np


def wang_dbscan(points: np.ndarray, eps: float) -> Any:
    import dbscan

    return dbscan.DBSCAN(points, eps=eps, min_samples=10)[0]


def rustcluster_dbscan(points: np.ndarray, eps: float) -> Any:
    import rustcluster

    return rustcluster.DBSCAN(eps, 10).fit_predict(points)


def scikit_dbscan(points: np.ndarray, eps: float) -> Any:
    from sklearn.cluster import DBSCAN

    return DBSCAN(eps, min_samples=10, n_jobs=2).fit_predict(points)


def rust_hdbscan(points: np.ndarray) -> Any:
    import hdbscan_rs

    return hdbscan_rs.HDBSCAN(min_cluster_size=50, min_samples=10).fit_predict(points)


def mlpack_mean_shift(points: np.ndarray) -> Any:
    import mlpack

    return mlpack.mean_shift(input_=points, radius=1.5, labels_only=True)["output"].ravel()


def scikit_mean_shift(points: np.ndarray) -> Any:
    from sklearn.cluster import MeanShift

    return MeanShift(bandwidth=1.5, bin_seeding=True).fit_predict(points)
