"""`auto` beside the usual ways of choosing: its quality on labelled sets, its answer on noise, and its speed."""

import statistics
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import kume
from benchmarks.data import blobs
from benchmarks.peer_process import call_peer, npy_files
from benchmarks.peers import choosing
from benchmarks.peers.calls import label_each
from benchmarks.report import Line, Options, Section, against
from benchmarks.scaling import cost_of
from benchmarks.suite import LabelledSet, labelled_sets
from benchmarks.unseen import unseen_sets


def _auto(sets: list[LabelledSet], options: Options, *, told_k: bool = False) -> list[Any]:
    return [
        kume.cluster(each.points, params={"k": each.k} if told_k else {}, threads=options.threads).labels
        for each in sets
    ]


def _peer(method: Callable[[np.ndarray, int], Any], sets: list[LabelledSet], options: Options) -> list[Any]:
    with npy_files(*(each.points for each in sets)) as files:
        return call_peer(options, label_each, method, [(file, each.k) for file, each in zip(files, sets, strict=True)])


_METHODS: dict[str, Callable[[list[LabelledSet], Options], list[Any]]] = {
    "**`auto`**": _auto,
    "k-means, k by silhouette": partial(_peer, choosing.kmeans_by_silhouette),
    "Gaussian mixture, k by BIC": partial(_peer, choosing.mixture_by_bic),
    "HDBSCAN, defaults": partial(_peer, choosing.hdbscan),
    "PLSCAN, defaults": partial(_peer, choosing.plscan),
    "**`auto`, told k**": partial(_auto, told_k=True),
    "Genie, told k": partial(_peer, choosing.genie_told_k),
    "Lumbermark, told k": partial(_peer, choosing.lumbermark_told_k),
}


def _quality(options: Options) -> Iterator[Line]:
    if not (options.data and options.wants("quality", "")):
        return
    given, unseen = labelled_sets(options.data), unseen_sets()
    sets = [*given, *unseen]
    for name, method in _METHODS.items():
        scores = {each.name: each.score(labels) for each, labels in zip(sets, method(sets, options), strict=True)}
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
