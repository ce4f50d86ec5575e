"""How well each algorithm's defaults do on a folder of labelled sets."""

import statistics
from collections.abc import Iterator

import kume
from benchmarks.report import Line, Options, Section
from benchmarks.suite import labelled_sets
from kume.algorithms.specs.catalog import CATALOG


def _lines(options: Options) -> Iterator[Line]:
    entries = [entry for entry in CATALOG.values() if not entry.needs_k and options.wants("defaults", entry.name)]
    if not (options.data and entries):
        return
    sets = labelled_sets(options.data)
    for entry in entries:
        scores, clusters, refused = [], [], 0
        for labelled in sets:
            try:
                result = kume.cluster(labelled.points, entry.name, threads=options.threads)
            except kume.InvalidInput:
                refused += 1
                continue
            scores.append(labelled.score(result.labels))
            clusters.append(result.n_clusters)
        spread = f"{statistics.median(clusters):.0f}, {max(clusters)}"
        yield Line([f"`{entry.name}`", f"{sum(scores) / len(sets):.3f}", spread, str(refused)])


SECTION = Section(
    "defaults", ["Algorithm", "Mean adjusted Rand", "Clusters: median, most", "Sets refused, scored 0"], _lines
)
