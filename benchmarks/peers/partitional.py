import warnings
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise_distances, pairwise_distances_argmin, pairwise_distances_argmin_min

ITERATIONS = 20


def scikit_kmeans(k: int, points: np.ndarray) -> Any:
    from sklearn.cluster import KMeans

    return KMeans(k, init=points[:k], n_init=1, max_iter=ITERATIONS, tol=0).fit(points).labels_


def mlpack_kmeans(k: int, points: np.ndarray) -> Any:
    import mlpack

    options = {"algorithm": "pelleg-moore", "max_iterations": ITERATIONS, "labels_only": True}
    return mlpack.kmeans(clusters=k, input_=points, initial_centroids=points[:k].copy(), **options)["output"].ravel()


def faiss_kmeans(k: int, points: np.ndarray) -> Any:
    import faiss

    singles = points.astype(np.float32)
    model = faiss.Kmeans(points.shape[1], k, niter=ITERATIONS, max_points_per_centroid=len(points))
    model.train(singles, init_centroids=singles[:k])
    return model.assign(singles)[0].sum(dtype=np.float64)


def _first_mixture(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The weights, means and covariances of the partition by the first 16 rows, where kume starts too."""
    nearest = pairwise_distances_argmin(points, points[:16])
    members = [points[nearest == cluster] for cluster in range(16)]
    weights = np.array([len(each) / len(points) for each in members])
    return (
        weights,
        np.array([each.mean(axis=0) for each in members]),
        np.array([np.cov(each.T, ddof=0) for each in members]),
    )


def scikit_mixture(points: np.ndarray) -> Any:
    from sklearn.mixture import GaussianMixture

    weights, means, covariances = _first_mixture(points)
    start = {"weights_init": weights, "means_init": means, "precisions_init": np.linalg.inv(covariances)}
    model = GaussianMixture(16, tol=0, max_iter=ITERATIONS, init_params="random_from_data", **start)
    with warnings.catch_warnings(action="ignore"):
        return model.fit_predict(points)


def daal_mixture(points: np.ndarray) -> Any:
    import daal4py

    weights, means, covariances = _first_mixture(points)
    method = daal4py.em_gmm(16, maxIterations=ITERATIONS, accuracyThreshold=0)
    return method.compute(points, weights[None], means, list(covariances)).goalFunction[0, 0]


def scikit_fuzzy(points: np.ndarray) -> Any:
    from skfuzzy import cmeans

    closeness = 1 / np.maximum(cdist(points[:16], points, "sqeuclidean"), 1e-300)
    return cmeans(points.T, 16, 2, 0, ITERATIONS, init=closeness / closeness.sum(axis=0))[1].argmax(axis=0)


def faster_pam(points: np.ndarray) -> Any:
    import kmedoids

    return kmedoids.fasterpam(pairwise_distances(points).T, 20, random_state=0, n_cpu=2).loss


def pam_on_samples(points: np.ndarray) -> Any:
    """CLARA, put together from kmedoids and scikit-learn."""
    import kmedoids

    samples = points[np.random.default_rng(0).choice(len(points), (5, 80), replace=False)]
    chosen = [sample[kmedoids.pam(pairwise_distances(sample), 20).medoids] for sample in samples]
    return min(pairwise_distances_argmin_min(points, medoids)[1].sum() for medoids in chosen)


def numpy_clarans(points: np.ndarray) -> Any:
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


def scikit_restarts(points: np.ndarray) -> Any:
    from sklearn.cluster import KMeans

    return KMeans(50, n_init=110, tol=0, random_state=0).fit(points).inertia_


def xpysom_map(points: np.ndarray) -> Any:
    from xpysom import XPySom

    som = XPySom(10, 10, points.shape[1], random_seed=0, xp=np)
    som.train(points, 10)
    return som.quantization_error(points)
