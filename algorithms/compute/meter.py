"""Measures what a computation costs: flops, time and memory."""

import gc
import threading
import time
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Generic, TypeVar

import psutil
import psutil._common

from algorithms.compute.counting import flops_so_far
from algorithms.compute.kernel import loads_so_far
from algorithms.compute.threads import thread_count
from algorithms.specs.result import Cost

Answer = TypeVar("Answer")
Later = TypeVar("Later")

# Tracing memory can triple the time of a run this short, so it is timed again without.
_BRIEF_SECONDS = 0.05
_SAMPLING_SECONDS = 0.005

# The sampler's reads are traced too, and with the usual 32 kB buffer they would show in a small peak.
vars(psutil._common)["FILE_READ_BUFFER_SIZE"] = 512

_process = psutil.Process()
_estimates: list[int] = []


@dataclass
class Measured(Generic[Answer]):
    answer: Answer
    cost: Cost
    held_bytes: int  # still allocated at the end

    def then(self, later: "Measured[Later]") -> "Measured[Later]":
        """As if the later run had followed this one while its answer was held."""
        first, second = self.cost, later.cost
        cost = Cost(
            flops=first.flops + second.flops,
            flops_exact=first.flops_exact and second.flops_exact,
            wall_seconds=first.wall_seconds + second.wall_seconds,
            cpu_seconds=first.cpu_seconds + second.cpu_seconds,
            peak_memory_bytes=max(first.peak_memory_bytes, self.held_bytes + second.peak_memory_bytes),
            peak_rss_bytes=max(
                first.peak_rss_bytes, min(first.peak_rss_bytes, self.held_bytes) + second.peak_rss_bytes
            ),
            threads=max(first.threads, second.threads),
        )
        return Measured(later.answer, cost, self.held_bytes + later.held_bytes)


def add_estimated_flops(flops: int) -> None:
    """Accounts for work inside a library. The cost of the current run is then marked as inexact."""
    _estimates.append(flops)


def measure(run: Callable[[], Answer]) -> Measured[Answer]:
    """Runs a repeatable computation, and again if it had to compile or load a kernel."""
    while True:
        loads = loads_so_far()
        measured = _traced(run)
        if loads_so_far() == loads:
            break
        del measured
    if measured.cost.wall_seconds < _BRIEF_SECONDS:
        _, measured.cost.wall_seconds, measured.cost.cpu_seconds = _timed(run)
    return measured


def _timed(run: Callable[[], Answer]) -> tuple[Answer, float, float]:
    gc.disable()  # a collection would add time and free memory at a moment that varies between runs
    try:
        wall, cpu = time.perf_counter(), time.process_time()
        answer = run()
        return answer, time.perf_counter() - wall, time.process_time() - cpu
    finally:
        gc.enable()


def _traced(run: Callable[[], Answer]) -> Measured[Answer]:
    _estimates.clear()
    flops = flops_so_far()
    with _resident_sizes() as resident:
        tracemalloc.start()
        try:
            answer, wall_seconds, cpu_seconds = _timed(run)
            held, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
    cost = Cost(
        flops=flops_so_far() - flops + sum(_estimates),
        flops_exact=not _estimates,
        wall_seconds=wall_seconds,
        cpu_seconds=cpu_seconds,
        peak_memory_bytes=peak,
        peak_rss_bytes=resident[1] - resident[0],
        threads=thread_count(),
    )
    return Measured(answer, cost, held)


@contextmanager
def _resident_sizes() -> Iterator[list[int]]:
    """Gives the resident size at the start, and the largest seen since."""
    sizes = [_process.memory_info().rss] * 2
    done = threading.Event()

    def sample() -> None:
        while not done.wait(_SAMPLING_SECONDS):
            sizes[1] = max(sizes[1], _process.memory_info().rss)

    sampler = threading.Thread(target=sample, daemon=True)
    sampler.start()
    try:
        yield sizes
    finally:
        done.set()
        sampler.join()
        sizes[1] = max(sizes[1], _process.memory_info().rss)
