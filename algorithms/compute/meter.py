"""Measures what a computation costs: flops, time and memory."""

import gc
import threading
import time
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import psutil

from kume.algorithms.compute.allocations import arrays_traced
from kume.algorithms.compute.counting import flops_so_far
from kume.algorithms.compute.kernel import on_loading
from kume.algorithms.compute.threads import thread_count
from kume.algorithms.specs.result import Cost

# Loading code leaves traces that no clock is stopped for, such as cold caches. They would show in a run this short.
_BRIEF_SECONDS = 0.25
_SAMPLING_SECONDS = 0.005

_process = psutil.Process()
_estimates: list[int] = []


@dataclass
class Measured[Answer]:
    answer: Answer
    cost: Cost
    held_bytes: int  # still allocated at the end

    def then[Later](self, later: Measured[Later]) -> Measured[Later]:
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


class _Dial:
    """A reading that stands still while kernels are compiled or loaded."""

    def __init__(self, source: Callable[[], float]) -> None:
        self._source, self.skipped = source, 0.0
        self._stopped_at: float | None = None
        on_loading(self._follow)

    def read(self) -> float:
        stopped_at = self._stopped_at
        return self._source() - self.skipped if stopped_at is None else stopped_at

    def _follow(self, is_loading: bool) -> None:
        reading = self.read()
        if not is_loading:
            self.skipped = self._source() - reading
        self._stopped_at = reading if is_loading else None


_wall, _cpu = _Dial(time.perf_counter), _Dial(time.process_time)
_resident = _Dial(lambda: _process.memory_info().rss)


def add_estimated_flops(flops: int) -> None:
    """Accounts for work inside a library. The cost of the current run is then marked as inexact."""
    _estimates.append(flops)


def measure[Answer](run: Callable[[], Answer]) -> Measured[Answer]:
    """Runs a repeatable computation; and again if it was brief, and had to compile or load a kernel."""
    skipped = _wall.skipped
    measured = _run_once(run)
    if _wall.skipped == skipped or measured.cost.wall_seconds > _BRIEF_SECONDS:
        return measured
    del measured
    return _run_once(run)


def _run_once[Answer](run: Callable[[], Answer]) -> Measured[Answer]:
    _estimates.clear()
    flops = flops_so_far()
    with _resident_sizes() as resident, _no_collections(), arrays_traced():
        wall, cpu = _wall.read(), _cpu.read()
        answer = run()
        wall_seconds, cpu_seconds = _wall.read() - wall, _cpu.read() - cpu
        held, peak = tracemalloc.get_traced_memory()
    cost = Cost(
        flops=flops_so_far() - flops + sum(_estimates),
        flops_exact=not _estimates,
        wall_seconds=wall_seconds,
        cpu_seconds=cpu_seconds,
        peak_memory_bytes=peak,
        peak_rss_bytes=int(resident[1] - resident[0]),
        threads=thread_count(),
    )
    return Measured(answer, cost, held)


@contextmanager
def _no_collections() -> Iterator[None]:
    """A collection would add time, and free memory, at a moment that varies between runs."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@contextmanager
def _resident_sizes() -> Iterator[list[float]]:
    """Gives the resident size at the start, and the largest seen since."""
    sizes = [_resident.read()] * 2
    done = threading.Event()

    def sample() -> None:
        while not done.wait(_SAMPLING_SECONDS):
            sizes[1] = max(sizes[1], _resident.read())

    sampler = threading.Thread(target=sample, daemon=True)
    sampler.start()
    try:
        yield sizes
    finally:
        done.set()
        sampler.join()
        sizes[1] = max(sizes[1], _resident.read())
