from functools import partial
from typing import Any

from benchmarks.peers import partitional
from benchmarks.peers.partitional import ITERATIONS
from benchmarks.races.race import Peer, Race, at_least_as_good, same_figure, same_labels
from kume.algorithms.arrays import Floats


def from_first_rows(k: int, points: Floats) -> dict[str, Any]:
    return {"k": k, "init": points[:k].tolist(), "max_iterations": ITERATIONS}


def _kmeans(rows: int, features: int, k: int) -> Race:
    peers = [
        Peer("scikit-learn", partial(partitional.scikit_kmeans, k), same_labels()),
        # Its rounding, and its way of refilling empty clusters, lead to other labels.
        Peer("faiss, float32", partial(partitional.faiss_kmeans, k), same_figure("squared_error", 0.02)),
    ]
    if features == 2:
        peers.append(Peer("mlpack", partial(partitional.mlpack_kmeans, k), same_labels(0.99)))
    task = f"k-means, {ITERATIONS} iterations, k={k}"
    return Race(task, rows, features, "kmeans", partial(from_first_rows, k), peers, groups=k)


def _soft_start(points: Floats) -> dict[str, Any]:
    return from_first_rows(16, points) | {"tolerance": 0}


_MIXTURES = [
    Peer("daal4py", partitional.daal_mixture, same_figure("log_likelihood", 1e-3)),
    Peer("scikit-learn", partitional.scikit_mixture, same_labels(0.999)),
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
        [Peer("scikit-learn, as many k-means runs", partitional.scikit_restarts, at_least_as_good("squared_error", 0))],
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
        [Peer("scikit-fuzzy", partitional.scikit_fuzzy, same_labels(0.99))],
        groups=16,
    ),
    Race(
        "PAM with its matrix, k=20",
        10_000,
        8,
        "pam",
        {"k": 20},
        [Peer("kmedoids", partitional.faster_pam, at_least_as_good("total_distance", 0.002))],
    ),
    Race(
        "CLARA, k=20",
        200_000,
        8,
        "clara",
        {"k": 20},
        [Peer("kmedoids on samples", partitional.pam_on_samples, _DISTANCE)],
        has_stand_in=True,
    ),
    Race(
        "CLARANS, k=5",
        20_000,
        2,
        "clarans",
        {"k": 5},
        [Peer("the definition in numpy", partitional.numpy_clarans, _DISTANCE)],
        has_stand_in=True,
    ),
    Race(
        "SOM, 10 × 10, 10 epochs",
        50_000,
        8,
        "som",
        {"rows": 10, "columns": 10, "epochs": 10},
        [Peer("xpysom, float32", partitional.xpysom_map, at_least_as_good("quantization_error", 0.03))],
    ),
]
