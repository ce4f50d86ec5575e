"""Candidate partitions from the catalog. Each structure is built once and cut many times."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from kume.algorithms.arrays import Ints
from kume.algorithms.clustering import Points
from kume.algorithms.compute import progress
from kume.algorithms.evaluation.labels import by_first_appearance
from kume.algorithms.hierarchical.agglomerative import single_links
from kume.algorithms.hierarchical.genie import genie
from kume.algorithms.hierarchical.hierarchy import cut
from kume.algorithms.neighbors.metrics import EUCLIDEAN
from kume.algorithms.specs.algorithm import TreeCut
from kume.algorithms.specs.catalog import CATALOG

_COUNTS = [*range(2, 16), 17, 20, 23, 26, 30, 35, 40, 45, 50, 60]
_GINI_THRESHOLDS = (0.1, 0.3, 0.5, 0.7, 1.0)
_MATRIX_ROWS = 1500  # average linkage needs n², and so could not be run on many more rows
_MOST_FULL_FEATURES = 40


class Candidate(NamedTuple):
    algorithm: str
    params: dict[str, Any]
    labels: Ints
    min_cluster_size: int = 1

    @property
    def clusters(self) -> int:
        return int(self.labels.max()) + 1


# Judges candidates, and gives their plausibilities.
Offer = Callable[[Iterable[Candidate]], list[float]]


def offer_candidates(data: Points, k: int | None, all_rows: int, offer: Offer) -> None:
    """`data` may be a sample of `all_rows` rows."""
    count, features = data.space.points.shape
    sites, links = single_links(data.space)
    most = min(len(sites.first_points), k or max(2, count // 3))
    counts = [each for each in ([k] if k else _COUNTS) if each <= most]
    for index, gini in enumerate(_GINI_THRESHOLDS):
        tree, own_counts = genie(sites, links, gini, data.weights), counts if gini <= 0.3 or k else counts[:11]
        offer(
            Candidate("genie", {"k": each, "gini_threshold": gini}, cut(tree, TreeCut(k=each)).labels)
            for each in own_counts
        )
        progress.report(0.08 * (index + 1))
    offer(_dense_regions(replace(data, weights=None)))  # its sizes count rows of the sample
    progress.report(0.6)
    if all_rows <= _MATRIX_ROWS:
        offer(_cuts(data, "agglomerative", {"linkage": "average"}, [{"k": each} for each in counts[:14]]))
    if data.space.metric.kind != EUCLIDEAN:
        offer(_fitted(data, "clara", {"k": each}) for each in counts[:9])
        return

    # Centres and mixtures need a run for each k, so they try only those near Ward's best, and the smallest.
    by_ward = offer(_cuts(data, "agglomerative", {"linkage": "ward"}, [{"k": each} for each in counts]))
    if not by_ward:
        return
    best = counts[int(np.argmax(by_ward))]
    near = (
        [each for each in range(best - 1 - best // 16, best + 2 + best // 16) if 2 <= each <= most] if not k else counts
    )
    by_kmeans = offer(_fitted(data, "kmeans", {"k": each, "restarts": 5}) for each in near)
    progress.report(0.8)
    shapes = ["full", "tied", "spherical"] if features <= _MOST_FULL_FEATURES else ["diagonal", "spherical"]
    best = near[int(np.argmax(by_kmeans))]
    mixtures = [(each, shapes[0]) for each in sorted({*counts[:5], best})] + [(best, shape) for shape in shapes[1:]]
    loose = {"restarts": 3, "max_iterations": 60, "tolerance": 1e-4}
    offer(_fitted(data, "gaussian_mixture", {"k": each, "covariance": shape, **loose}) for each, shape in mixtures)


def _dense_regions(data: Points) -> Iterator[Candidate]:
    count = len(data.space.points)
    sizes = sorted({max(4, count // share) for share in (200, 80, 40, 20, 10)})
    for min_samples in (3, 8, 20):
        yield from _cuts(data, "hdbscan", {"min_samples": min_samples}, [{"min_size": size} for size in sizes])
    cuts = [{"threshold": threshold} for threshold in (0.5, 0.58, 0.66, 0.76, 0.9)]
    graphs = [*_cuts(data, "mst", {}, cuts)]
    graphs += [
        _fitted(data, "dbscan", {"min_samples": least, "default_factor": factor})
        for least in (6, 16)
        for factor in (0.6, 0.75, 0.9, 1.1)
    ]
    least_size = max(4, count // 100)
    for graph in graphs:
        yield graph._replace(labels=by_first_appearance(graph.labels, least_size).labels, min_cluster_size=least_size)


def _fitted(data: Points, algorithm: str, params: dict[str, Any]) -> Candidate:
    entry = CATALOG[algorithm]
    clustering = import_module(entry.module).build(data, entry.params.model_validate(params))
    return Candidate(algorithm, params, by_first_appearance(clustering.labels).labels)


def _cuts(data: Points, algorithm: str, built: dict[str, Any], cuts: list[dict[str, Any]]) -> Iterator[Candidate]:
    entry, structure = CATALOG[algorithm], None
    module = import_module(entry.module)
    for each in cuts:
        params = entry.params.model_validate(built | each)
        structure = structure or module.build(data, params)
        yield Candidate(algorithm, built | each, by_first_appearance(module.cut(structure, params).labels).labels)
