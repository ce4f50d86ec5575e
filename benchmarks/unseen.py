"""Families of synthetic data that the judge was not fitted on."""

import numpy as np
from numpy.random import Generator
from sklearn import datasets

from benchmarks.suite import LabelledSet
from training.families import Family, Labelled, between, stacked


def _moons(random: Generator) -> Labelled:
    return tuple(
        datasets.make_moons(
            int(between(random, 300, 2000)), noise=random.uniform(0.03, 0.1), random_state=int(random.integers(99))
        )
    )


def _pinwheel(random: Generator) -> Labelled:
    arms, size = int(random.integers(3, 8)), int(between(random, 80, 300))
    radii = 1.5 + random.normal(0, 0.3, (arms, size))
    angles = 2 * np.pi * np.arange(arms)[:, None] / arms + 0.25 * np.exp(radii) + random.normal(0, 0.05, radii.shape)
    return stacked(list(np.stack([radii * np.cos(angles), radii * np.sin(angles)], axis=2)))


def _checkerboard(random: Generator) -> Labelled:
    side = int(random.integers(2, 5))
    corners = np.indices((side, side)).reshape(2, -1).T * random.uniform(1.25, 1.6)
    return stacked([corner + random.random((int(between(random, 90, 250)), 2)) for corner in corners])


def _linked_rings(random: Generator) -> Labelled:
    rings = []
    for index in range(random.integers(2, 6)):
        angles = random.uniform(0, 2 * np.pi, 350)
        ring = np.column_stack(
            [np.cos(angles) + 1.35 * index, np.sin(angles) * (index % 2), np.sin(angles) * (1 - index % 2)]
        )
        rings.append(ring + random.normal(0, 0.04, ring.shape))
    return stacked(rings)


def _comets(random: Generator) -> Labelled:
    """Dense heads with thinning tails."""
    tails = [random.exponential(1, (int(between(random, 100, 400)), 1)) for _ in range(random.integers(2, 7))]
    return stacked(
        [
            [0, 2.6 * index] + tail * [1.5, 0] + random.normal(size=(len(tail), 2)) * (0.15 + 0.1 * tail)
            for index, tail in enumerate(tails)
        ]
    )


def _hypercube_corners(random: Generator) -> Labelled:
    options = {
        "n_informative": 6,
        "n_redundant": 4,
        "n_clusters_per_class": 1,
        "flip_y": 0,
        "class_sep": random.uniform(2, 3.5),
    }
    return tuple(
        datasets.make_classification(
            900, 12, n_classes=int(random.integers(2, 7)), random_state=int(random.integers(99)), **options
        )
    )


def unseen_sets(each: int = 5) -> list[LabelledSet]:
    families: list[Family] = [_moons, _pinwheel, _checkerboard, _linked_rings, _comets, _hypercube_corners]
    drawn = [
        (f"{family.__name__[1:]}/{seed}", family(np.random.default_rng(seed)))
        for family in families
        for seed in range(each)
    ]
    return [LabelledSet(name, points, [classes + 1]) for name, (points, classes) in drawn]
