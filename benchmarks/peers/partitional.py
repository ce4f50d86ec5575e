from functools import partial
from typing import Any

import numpy as np

from algorithms.arrays import Floats
from benchmarks.peers.race import Peer, Race, same_figure, same_labels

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


def _kmeans(rows: int, features: int, k: int, target: float) -> Race:
    peers = [
        Peer("scikit-learn", partial(scikit_kmeans, k), same_labels()),
        # Its rounding, and its way of refilling empty clusters, lead to other labels.
        Peer("faiss, float32", partial(_faiss_kmeans, k), same_figure("squared_error", 0.02)),
    ]
    if features == 2:
        peers.append(Peer("mlpack", partial(_mlpack_kmeans, k), same_labels(0.99)))
    task = f"k-means, {ITERATIONS} iterations, k={k}"
    return Race(task, rows, features, "kmeans", partial(from_first_rows, k), peers, target, groups=k)


RACES = [_kmeans(10**6, 2, 50, 2), _kmeans(500_000, 16, 64, 2), _kmeans(100_000, 128, 256, 1)]
