"""How cost grows from a hundred thousand points in the plane to a million, on easy and on awkward data."""

from collections.abc import Callable, Iterator
from functools import partial

import kume
from benchmarks import data
from benchmarks.measuring import best_of
from benchmarks.report import Line, Options, Section
from kume.algorithms.arrays import Floats
from kume.algorithms.specs.result import Cost

_ALGORITHMS = ["nearest_neighbor", "mst", "relative_neighborhood", "gabriel", "delaunay", "mutual_neighborhood"]
_FAMILIES: dict[str, Callable[[int], Floats]] = {
    "blobs": partial(data.blobs, features=2),
    "duplicated": data.duplicated,
    "grid": data.grid,
    "spiral": data.spiral,
}


def cost_of(algorithm: str, points: Floats, options: Options, **params: object) -> Cost:
    def once() -> tuple[float, Cost]:
        cost = kume.cluster(points, algorithm, params=params, threads=options.threads).cost
        return cost.wall_seconds, cost

    seconds, cost = best_of(once, patience=2)
    return cost.model_copy(update={"wall_seconds": seconds})


def _lines(options: Options) -> Iterator[Line]:
    for algorithm in _ALGORITHMS:
        for family, make in _FAMILIES.items():
            if options.wants("scaling", f"{algorithm} {family}"):
                small, large = (cost_of(algorithm, make(rows), options) for rows in (10**5, 10**6))
                time, memory = (
                    large.wall_seconds / small.wall_seconds,
                    large.peak_memory_bytes / small.peak_memory_bytes,
                )
                met = large.wall_seconds < 5 and large.peak_memory_bytes < 1e9 and time <= 15 and memory <= 12
                growth = f"{time:.1f}× time, {memory:.1f}× memory"
                yield Line([f"`{algorithm}`", f"1M {family}", *_cells(large), growth, "5 s, 1 GB, 15×, 12×"], met)
    if options.wants("scaling", "agglomerative ward"):
        small, large = (cost_of("agglomerative", data.blobs(rows, 2), options, k=20) for rows in (10**5, 10**6))
        memory = large.peak_memory_bytes / small.peak_memory_bytes
        growth = f"{large.wall_seconds / small.wall_seconds:.1f}× time, {memory:.1f}× memory"
        yield Line(["Ward", "1M blobs", *_cells(large), growth, "12× memory"], memory <= 12)
    if options.wants("scaling", "svc"):
        cost = cost_of("svc", data.blobs(10**5, 2), options)
        yield Line(["`svc`", "100k blobs", *_cells(cost), "", "30 s"], cost.wall_seconds < 30)


def _cells(cost: Cost) -> list[str]:
    return [f"{cost.wall_seconds:.3g}", f"{cost.peak_memory_bytes / 1e6:.0f}"]


SECTION = Section(
    "scaling", ["Algorithm", "Data", "Seconds", "MB", "Against a tenth of the rows", "Limits", "Met"], _lines
)
