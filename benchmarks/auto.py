"""`auto` beside the usual ways of choosing: its quality on labelled sets, its answer on noise, and its speed."""

import statistics
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.metrics import silhouette_score
from sklearn.mixture import GaussianMixture

import kume
from benchmarks.data import blobs
from benchmarks.report import Line, Options, Section, against
from benchmarks.scaling import cost_of
from benchmarks.suite import LabelledSet, labelled_sets
from benchmarks.unseen import unseen_sets

_COUNTS = [*range(2, 13), 15, 20, 25, 30, 35, 40, 50]


def _kmeans_by_silhouette(labelled: LabelledSet) -> Any:
    points = labelled.points
    fits = (KMeans(k, random_state=0).fit_predict(points) for k in _COUNTS)
    return max(fits, key=lambda labels: silhouette_score(points, labels, sample_size=1000, random_state=0))


def _mixture_by_bic(labelled: LabelledSet) -> Any:
    fits = (GaussianMixture(k, random_state=0).fit(labelled.points) for k in _COUNTS)
    return min(fits, key=lambda model: model.bic(labelled.points)).predict(labelled.points)


def _plscan(labelled: LabelledSet) -> Any:
    from fast_plscan import PLSCAN

    return PLSCAN().fit_predict(labelled.points)


def _genie(labelled: LabelledSet) -> Any:
    from genieclust import Genie

    return Genie(labelled.k).fit_predict(labelled.points)


def _lumbermark(labelled: LabelledSet) -> Any:
    from lumbermark import Lumbermark

    return Lumbermark(labelled.k).fit_predict(labelled.points)


_METHODS: dict[str, Callable[[LabelledSet], Any]] = {
    "**`auto`**": lambda labelled: kume.cluster(labelled.points).labels,
    "k-means, k by silhouette": _kmeans_by_silhouette,
    "Gaussian mixture, k by BIC": _mixture_by_bic,
    "HDBSCAN, defaults": lambda labelled: HDBSCAN().fit_predict(labelled.points),
    "PLSCAN, defaults": _plscan,
    "**`auto`, told k**": lambda labelled: kume.cluster(labelled.points, k=labelled.k).labels,
    "Genie, told k": _genie,
    "Lumbermark, told k": _lumbermark,
}


def _quality(options: Options) -> Iterator[Line]:
    if not (options.data and options.wants("quality", "")):
        return
    given, unseen = labelled_sets(options.data), unseen_sets()
    for name, method in _METHODS.items():
        with warnings.catch_warnings(action="ignore"):
            scores = {each.name: each.score(method(each)) for each in [*given, *unseen]}
        groups = given, [each for each in given if each.name.startswith("uci/")], unseen
        yield Line(
            [
                name,
                *(f"{statistics.fmean(scores[each.name] for each in group):.3f}" if group else "" for group in groups),
            ]
        )


def _lines(options: Options) -> Iterator[Line]:
    for shape in ("uniform", "normal") if options.wants("choosing", "noise") else ():
        for features in (2, 10):
            draws = (
                getattr(np.random.default_rng(seed), shape)(size=(200 + 60 * seed, features)) for seed in range(20)
            )
            share = 100 * statistics.fmean(kume.cluster(points).n_clusters == 1 for points in draws)
            yield against(f"One cluster on {shape} data in {features} dimensions", share, "%", at_least=90)
    for rows, limit in ((10_000, 2), (10**6, 20)) if options.wants("choosing", "speed") else ():
        yield against(f"{rows:,} × 2", cost_of("auto", blobs(rows, 2), options).wall_seconds, "s", at_most=limit)


QUALITY_SECTION = Section(
    "quality", ["Mean adjusted Rand index", "All sets", "The real tables", "Unseen families"], _quality
)
SECTION = Section("choosing", ["`auto`", "Measured", "Target", "Met"], _lines)
