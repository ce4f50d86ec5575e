"""Comparisons through HTTP, and the table of the study in docs/comparisons.md."""

from collections.abc import Iterator
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.data import blobs
from benchmarks.measuring import best_of, timed
from benchmarks.report import Line, Options, Section, against
from kume.algorithms.comparison.study import DEFAULT_ALGORITHMS
from tests.support.data import npy_bytes
from tests.support.service import service_on

STUDY = {
    "datasets": ["iris", "crabs", "random"],
    "algorithms": DEFAULT_ALGORITHMS[:7],
    "snr_db": [30, 20, 10],
    "repeats": 3,
}


def _sweep(service: Any) -> Line:
    dataset = service.upload(npy_bytes(blobs(200_000, 2)))["id"]
    sweep = {"algorithm": "mst", "grid": {"threshold": np.linspace(0.55, 1.5, 20).tolist()}}
    one, _ = best_of(lambda: timed(lambda: service.result(algorithm="mst", dataset=dataset)), most=5)
    all_twenty, _ = best_of(lambda: timed(lambda: service.compare(datasets=[dataset], algorithms=[sweep])))
    return against(
        f"A 20-threshold `mst` sweep on 200k × 2, in {all_twenty:.2f} s", all_twenty / one, "× one job", at_most=5
    )


def _two_workers() -> Line:
    with TemporaryDirectory() as folder, service_on("servers", folder, threads=1, worker_slots=1) as service:
        service.start("api")
        dataset = service.upload(npy_bytes(blobs(15_000, 8)))["id"]
        request = {"datasets": [dataset], "algorithms": [{"algorithm": "kmeans", "params": {"k": 60}}], "snr_db": [20]}
        times = []
        for _ in range(2):
            service.start("worker")
            service.compare(**request, repeats=11)
            times.append(timed(lambda: service.compare(**request, repeats=23))[0])
    return against(
        "Two one-thread workers, on PostgreSQL and Redis", times[0] / times[1], "× one's speed", at_least=1.7
    )


def _lines(options: Options) -> Iterator[Line]:
    if options.wants("comparisons", "sweep"):
        with TemporaryDirectory() as folder, service_on("embedded", folder) as service:
            service.start()
            service.compare(**STUDY | {"repeats": 1, "snr_db": [30]})
            seconds, result = timed(lambda: service.compare(**STUDY))
            yield against(f"The study, {len(result['runs']):,} runs", seconds, "s", at_most=30)
            yield _sweep(service)
    if options.wants("comparisons", "workers"):
        yield _two_workers()


def _study_lines(options: Options) -> Iterator[Line]:
    if not options.wants("study", "table"):
        return
    with TemporaryDirectory() as folder, service_on("embedded", folder) as service:
        service.start()
        result = service.compare(**STUDY)
    for best in result["summary"]:
        params, cost, steady = best["params"], best["cost"], best["stable_range"]
        name = "q" if "q" in params else "threshold"
        yield Line(
            [
                best["dataset"],
                f"`{best['algorithm']}`",
                f"{params[name]:.2g}",
                str(best["n_clusters"]),
                f"{best['scores']['adjusted_rand']:.2f}",
                ", ".join(f"{level['mean']:z.2f}" for level in best["robustness"]),
                f"{steady['n_clusters']} from {steady['low']:.2g} to {steady['high']:.2g}" if steady else "",
                f"{'' if cost['flops_exact'] else '≈ '}{cost['flops'] / 1e6:.2g}",
                f"{cost['wall_seconds'] * 1000:.1f}",
                f"{cost['peak_memory_bytes'] / 1000:,.0f}",
            ]
        )


SECTION = Section("comparisons", ["Comparisons", "Measured", "Target", "Met"], _lines)
_COLUMNS = ["Data", "Algorithm", "Threshold or q", "Clusters", "Adjusted Rand", "Robustness at 30, 20, 10 dB"]
STUDY_SECTION = Section("study", [*_COLUMNS, "Clusters that hold still", "Mflop", "ms", "kB"], _study_lines)
