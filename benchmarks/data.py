"""Seeded inputs."""

import numpy as np
from scipy.spatial.distance import cdist

from algorithms.arrays import Floats


def blobs(rows: int, features: int, count: int = 20, seed: int = 0) -> Floats:
    """Unit Gaussians, whose centres lie at a median distance of 4 from the nearest other."""
    random = np.random.default_rng(seed)
    centers = random.normal(size=(count, features))
    centers *= 4 / np.median(np.sort(cdist(centers, centers), axis=1)[:, 1])
    points: Floats = centers[random.integers(count, size=rows)] + random.normal(size=(rows, features))
    return points


def size_name(rows: int, features: int) -> str:
    amount = f"{rows // 10**6}M" if rows >= 10**6 else f"{rows // 1000}k" if rows >= 1000 else str(rows)
    return f"{amount} × {features}"
