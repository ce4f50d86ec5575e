"""Support vector clustering (Ben-Hur, Horn, Siegelmann and Vapnik 2001).

The smallest sphere around the data, in the feature space of a Gaussian kernel, maps back to contours of
f(x) = Σ βᵢ exp(−q |x − xᵢ|²). Two points are in one cluster if the segment between them stays inside.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from kume.algorithms.arrays import Flags, Floats, Ints
from kume.algorithms.clustering import Clustering, Points
from kume.algorithms.compute import progress
from kume.algorithms.graph.svc.kernel_sum import add_values, kernel_sum
from kume.algorithms.graph.svc.segments import connect_inside
from kume.algorithms.graph.svc.sphere import smallest_sphere
from kume.algorithms.models import Fitted, NearestRows
from kume.algorithms.neighbors.centers import cluster_weights
from kume.algorithms.neighbors.metrics import Space
from kume.algorithms.neighbors.nearest import keys_at_rank, nearest_allowed
from kume.algorithms.neighbors.sites import Sites, find_sites
from kume.algorithms.neighbors.tree import Tree, build_tree
from kume.algorithms.specs.graph import SupportVectorParams
from kume.algorithms.specs.result import NOISE

CONTOUR_TOLERANCE = 1e-7
_RESTRICTED = (
    "Testing every pair of rows would have taken too long, so some distant pairs were not tested: "
    "clusters that the full test joins may be apart here."
)


class Contours(NamedTuple):
    sites: Sites
    labels: Ints  # of the sites; the bounded ones are noise
    bounded: Flags
    weights: Floats  # each row's β: its share of its site's
    q: float
    details: dict[str, Any]


def build(data: Points, params: SupportVectorParams) -> Contours:
    with progress.step(0, 0.02):
        sites = find_sites(data.space)
        tree, area = sites.tree, sites.tree.metric.unit**2
        q = _default_q(tree) * params.default_factor if params.q is None else min(params.q * area, 1e300)
    # Copies of a row are one site, whose cap is the sum of theirs.
    masses = cluster_weights(sites.of_point, len(tree.points), data.weights)
    caps = masses / (masses.sum() * params.outlier_fraction)
    with progress.step(0.02, 0.7):
        sphere = smallest_sphere(tree.points, caps, q)
    bounded = sphere.weights == caps
    labels = np.full(len(caps), NOISE, np.int32)
    with progress.step(0.7, 1):
        f = kernel_sum(tree.points, sphere.weights, q)
        labels[~bounded], complete = connect_inside(tree.points[~bounded], f, sphere.level * (1 - CONTOUR_TOLERANCE))
    details = {
        "radius": math.sqrt(max(0.0, 1 - 2 * sphere.level + sphere.objective)),
        "rho": sphere.level,
        "labeling": "all_pairs" if complete else "restricted",
        "iterations": sphere.iterations,
        "converged": sphere.converged,
    }
    weights = (sphere.weights / masses)[sites.of_point] * (1 if data.weights is None else data.weights)
    return Contours(sites, labels, bounded, weights, q / area if params.q is None else params.q, details)


def cut(contours: Contours, params: SupportVectorParams) -> Clustering:
    sites, labels = contours.sites, contours.labels
    if params.outliers == "nearest" and contours.bounded.any():
        tags = contours.bounded.astype(np.int32)
        # A bounded site ignores the other bounded ones, and the rest ignore everything.
        nearest = nearest_allowed(sites.tree, 1, tags, tags, np.ones_like(tags)).positions[:, 0]
        labels = np.where(contours.bounded, labels[nearest], labels)
    supports, bounded = np.flatnonzero(contours.weights), np.flatnonzero(contours.bounded[sites.of_point])
    return Clustering(
        labels[sites.of_point],
        Enclosure(q=contours.q, level=contours.details["rho"]) if params.outliers == "noise" else NearestRows(),
        resolved={"q": contours.q},
        details={"support_vectors": len(supports), "bounded_support_vectors": len(bounded), **contours.details},
        arrays={
            "support_weights": contours.weights[supports],
            "support_points": sites.tree.points[sites.of_point[supports]] * sites.tree.metric.unit,
        },
        point_indices={"support_vectors": supports, "bounded_support_vectors": bounded},
        warnings=[_RESTRICTED] if contours.details["labeling"] == "restricted" else [],
    )


class Enclosure(NearestRows):
    """A new row inside the contours joins its nearest inner row, and any other is noise."""

    kind = "contours"
    arrays = NearestRows.arrays | {
        "support_points": "float64 supports features",
        "support_weights": "float64 supports",
        "bounded_support_vectors": "int32 bounded",
    }
    q: float
    level: float

    def candidates(self, fitted: Fitted) -> tuple[np.ndarray, Floats | None]:
        rows, points = super().candidates(fitted)
        is_inner = ~np.isin(rows, fitted.arrays["bounded_support_vectors"])
        return rows[is_inner], None if points is None else points[is_inner]

    def is_noise(self, new: Space, fitted: Fitted, found: Ints, distances: Floats) -> Flags:
        f = kernel_sum(fitted.arrays["support_points"], fitted.arrays["support_weights"], self.q)
        values = np.zeros(len(new.points))
        add_values(f, new.points, values)
        return values < self.level * (1 - CONTOUR_TOLERANCE)

    def check(self, arrays: Mapping[str, np.ndarray], features: int) -> None:
        super().check(arrays, features)
        if not arrays["support_weights"].any():
            raise ValueError("it has no support vectors")


def _default_q(tree: Tree) -> float:
    """The kernel spans √n neighbours, or a hundredth of the points if that is more. On many points, a sample
    and a rank that shrinks with it reach about as far."""
    count = len(tree.points)
    if count == 1:
        return 1.0
    size, rank = min(count, 2000), max(math.sqrt(count), count / 100)
    sample = tree.points[np.argsort(tree.order)[np.sort(np.random.default_rng(0).permutation(count)[:size])]]
    keys = keys_at_rank(build_tree(Space(sample)), math.ceil(rank * size / count))
    return 0.5 / max(float(np.median(keys)), 1e-300)
