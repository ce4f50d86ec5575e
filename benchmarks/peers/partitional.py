import warnings
from functools import partial
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise_distances, pairwise_distances_argmin, pairwise_distances_argmin_min

from benchmarks.peers.race import Peer, Race, at_least_as_good, same_figure, same_labels
from kume.algorithms.arrays import Floats

ITERATIONS = 20


def scikit_kmeans(k: int, points: Floats) -> Any:
    from sklearn.cluster import KMeans

    return KMeans(k, init=points[:k], n_init=1, max_iter=ITERATIONS, tol=0).fit(points).labels_


def _mlpack_kmeans(k: int, points: Floats) -> Any:
    import mlpack

    options = {"algorithm": "pelleg-moore", "max_iterations": ITERATIONS, "labels_only": True}
    return mlpack.kmeans(clusters=k, input_=points, initial_centroids=points[:k].copy(), **options)["output"].ravel()


def _faiss_kmeans(k: int, points: Floats) -> Any:
    import faiss

    singles = points.astype(np.float32)
    model = faiss.Kmeans(points.shape[1], k, niter=ITERATIONS, max_points_per_centroid=len(points))
    model.train(singles, init_centroids=singles[:k])
    return model.assign(singles)[0].sum(dtype=np.float64)


def from_first_rows(k: int, points: Floats) -> dict[str, Any]:
    return {"k": k, "init": points[:k].tolist(), "max_iterations": ITERATIONS}


def _kmeans(rows: int, features: int, k: int) -> Race:
    peers = [
        Peer("scikit-learn", partial(scikit_kmeans, k), same_labels()),
        # Its rounding, and its way of refilling empty clusters, lead to other labels.
        Peer("faiss, float32", partial(_faiss_kmeans, k), same_figure("squared_error", 0.02)),
    ]
    if features == 2:
        peers.append(Peer("mlpack", partial(_mlpack_kmeans, k), same_labels(0.99)))
    task = f"k-means, {ITERATIONS} iterations, k={k}"
    return Race(task, rows, features, "kmeans", partial(from_first_rows, k), peers, groups=k)


def _first_mixture(points: Floats) -> tuple[Floats, Floats, Floats]:
    """The weights, means and covariances of the partition by the first 16 rows, where kume starts too."""
    nearest = pairwise_distances_argmin(points, points[:16])
    members = [points[nearest == cluster] for cluster in range(16)]
    weights = np.array([len(each) / len(points) for each in members])
    return (
        weights,
        np.array([each.mean(axis=0) for each in members]),
        np.array([np.cov(each.T, ddof=0) for each in members]),
    )


def _scikit_mixture(points: Floats) -> Any:
    from sklearn.mixture import GaussianMixture

    weights, means, covariances = _first_mixture(points)
    start = {"weights_init": weights, "means_init": means, "precisions_init": np.linalg.inv(covariances)}
    model = GaussianMixture(16, tol=0, max_iter=ITERATIONS, init_params="random_from_data", **start)
    with warnings.catch_warnings(action="ignore"):
        return model.fit_predict(points)


def _daal_mixture(points: Floats) -> Any:
    import daal4py

    weights, means, covariances = _first_mixture(points)
    method = daal4py.em_gmm(16, maxIterations=ITERATIONS, accuracyThreshold=0)
    return method.compute(points, weights[None], means, list(covariances)).goalFunction[0, 0]


def _scikit_fuzzy(points: Floats) -> Any:
    from skfuzzy import cmeans

    closeness = 1 / np.maximum(cdist(points[:16], points, "sqeuclidean"), 1e-300)
    return cmeans(points.T, 16, 2, 0, ITERATIONS, init=closeness / closeness.sum(axis=0))[1].argmax(axis=0)


def _faster_pam(points: Floats) -> Any:
    import kmedoids

    return kmedoids.fasterpam(pairwise_distances(points).T, 20, random_state=0, n_cpu=2).loss


def _pam_on_samples(points: Floats) -> Any:
    """CLARA, put together from kmedoids and scikit-learn."""
    import kmedoids

    samples = points[np.random.default_rng(0).choice(len(points), (5, 80), replace=False)]
    chosen = [sample[kmedoids.pam(pairwise_distances(sample), 20).medoids] for sample in samples]
    return min(pairwise_distances_argmin_min(points, medoids)[1].sum() for medoids in chosen)


def _numpy_clarans(points: Floats) -> Any:
    """pyclustering's departs from the paper, and takes minutes on 300 rows."""
    random, k, costs = np.random.default_rng(0), 5, []
    for _ in range(2):
        distances, failures = cdist(points[random.choice(len(points), k, replace=False)], points), 0
        cost = distances.min(axis=0).sum()
        while (failures := failures + 1) <= k * (len(points) - k) // 80:
            swapped = distances.copy()
            swapped[random.integers(k)] = cdist(points[[random.integers(len(points))]], points)
            if (swapped_cost := swapped.min(axis=0).sum()) < cost:
                distances, cost, failures = swapped, swapped_cost, 0
        costs.append(cost)
    return min(costs)


def _scikit_restarts(points: Floats) -> Any:
    from sklearn.cluster import KMeans

    return KMeans(50, n_init=110, tol=0, random_state=0).fit(points).inertia_


def _xpysom(points: Floats) -> Any:
    from xpysom import XPySom

    som = XPySom(10, 10, points.shape[1], random_seed=0, xp=np)
    som.train(points, 10)
    return som.quantization_error(points)


def _soft_start(points: Floats) -> dict[str, Any]:
    return from_first_rows(16, points) | {"tolerance": 0}


_MIXTURES = [
    Peer("daal4py", _daal_mixture, same_figure("log_likelihood", 1e-3)),
    Peer("scikit-learn", _scikit_mixture, same_labels(0.999)),
]
_DISTANCE = at_least_as_good("total_distance", 0.03)

RACES = [
    _kmeans(10**6, 2, 50),
    _kmeans(500_000, 16, 64),
    _kmeans(100_000, 128, 256),
    Race(
        "Genetic k-means, k=50",
        10_000,
        2,
        "genetic_kmeans",
        {"k": 50},
        [Peer("scikit-learn, as many k-means runs", _scikit_restarts, at_least_as_good("squared_error", 0))],
        groups=50,
        has_stand_in=True,
    ),
    Race(
        "Gaussian mixture, full, 20 iterations, k=16", 200_000, 8, "gaussian_mixture", _soft_start, _MIXTURES, groups=16
    ),
    Race(
        "Fuzzy c-means, 20 iterations, k=16",
        200_000,
        8,
        "fuzzy_cmeans",
        _soft_start,
        [Peer("scikit-fuzzy", _scikit_fuzzy, same_labels(0.99))],
        groups=16,
    ),
    Race(
        "PAM with its matrix, k=20",
        10_000,
        8,
        "pam",
        {"k": 20},
        [Peer("kmedoids", _faster_pam, at_least_as_good("total_distance", 0.002))],
    ),
    Race(
        "CLARA, k=20",
        200_000,
        8,
        "clara",
        {"k": 20},
        [Peer("kmedoids on samples", _pam_on_samples, _DISTANCE)],
        has_stand_in=True,
    ),
    Race(
        "CLARANS, k=5",
        20_000,
        2,
        "clarans",
        {"k": 5},
        [Peer("the definition in numpy", _numpy_clarans, _DISTANCE)],
        has_stand_in=True,
    ),
    Race(
        "SOM, 10 × 10, 10 epochs",
        50_000,
        8,
        "som",
        {"rows": 10, "columns": 10, "epochs": 10},
        [Peer("xpysom, float32", _xpysom, at_least_as_good("quantization_error", 0.03))],
    ),
]
