"""Seeded inputs."""

import numpy as np
from scipy.spatial.distance import cdist

from kume.algorithms.arrays import Floats


def blobs(rows: int, features: int, count: int = 20, seed: int = 0) -> Floats:
    """Unit Gaussians, whose centres lie at a median distance of 4 from the nearest other."""
    random = np.random.default_rng(seed)
    centers = _centers(count, features, random)
    points: Floats = centers[random.integers(count, size=rows)] + random.normal(size=(rows, features))
    return points


def arcs(rows: int, features: int, count: int = 20) -> Floats:
    """Bent, heavy-tailed streaks of unequal size and thickness, where the blobs would lie, in a thin uniform haze."""
    random = np.random.default_rng(7)
    own = random.choice(count, rows, p=random.dirichlet(np.full(count, 2.0)))
    along, bend = random.normal(size=(2, count, features)) / features**0.5
    places, thickness = random.uniform(-1, 1, (rows, 1)), random.uniform(0.2, 1, (count, 1))
    points: Floats = _centers(count, features, random)[own] + 3 * places * along[own] + 2 * places**2 * bend[own]
    points += random.standard_t(5, (rows, features)) * thickness[own]
    in_haze = random.random(rows) < 0.03
    low, high = np.quantile(points, [0.01, 0.99], axis=0)
    points[in_haze] = random.uniform(low, high, (in_haze.sum(), features))
    return points


def _centers(count: int, features: int, random: np.random.Generator) -> Floats:
    centers = random.normal(size=(count, features))
    centers *= 4 / np.median(np.sort(cdist(centers, centers), axis=1)[:, 1])
    return centers


def size_name(rows: int, features: int) -> str:
    amount = f"{rows // 10**6}M" if rows >= 10**6 else f"{rows // 1000}k" if rows >= 1000 else str(rows)
    return f"{amount} × {features}"


def duplicated(rows: int) -> Floats:
    """Each point about twenty times."""
    return blobs(rows // 20, 2)[np.random.default_rng(1).integers(rows // 20, size=rows)]


def grid(rows: int) -> Floats:
    side = round(rows**0.5)
    return np.random.default_rng(0).permutation(np.indices((side, side), np.float64).reshape(2, -1).T)


def spiral(rows: int) -> Floats:
    """Points exactly on a curve of three turns."""
    angles = np.random.default_rng(0).uniform(2 * np.pi, 8 * np.pi, rows)
    return np.column_stack([angles * np.cos(angles), angles * np.sin(angles)])
