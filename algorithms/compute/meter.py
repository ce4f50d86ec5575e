"""Measures what a computation costs: flops, time and memory."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numba.core import event

from kume.algorithms.compute.allocations import arrays_counted
from kume.algorithms.compute.run import current_run, is_in_run
from kume.algorithms.specs.result import Cost

# Loading code leaves traces that no clock is stopped for, such as cold caches. They would show in a run this short.
_BRIEF_SECONDS = 0.25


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


def add_flops(flops: int) -> None:
    """Accounts for work outside kernels whose count is known."""
    run = current_run()
    with run.lock:
        run.library_flops += flops


def add_estimated_flops(flops: int) -> None:
    """Accounts for work inside a library. The cost that is being measured is then marked as inexact."""
    add_flops(flops)
    current_run().estimates += 1


def measure[Answer](work: Callable[[], Answer]) -> Measured[Answer]:
    """Does repeatable work, within a run; and again if it was brief, and had to compile or load a kernel."""
    wall = current_run().wall
    skipped = wall.skipped
    measured = _measure_once(work)
    if wall.skipped == skipped or measured.cost.wall_seconds > _BRIEF_SECONDS:
        return measured
    del measured
    return _measure_once(work)


def _measure_once[Answer](work: Callable[[], Answer]) -> Measured[Answer]:
    run = current_run()

    def readings() -> tuple[int, int, float, float]:
        flops, cpu_seconds = run.kernel_flops.value + run.library_flops, time.thread_time() + run.other_cpu_seconds
        return flops, run.estimates, run.wall.read(), cpu_seconds

    with arrays_counted() as memory:
        resident = run.peak_resident = run.resident.read()
        before = readings()
        answer = work()
        after = readings()
    cost = Cost(
        flops=after[0] - before[0],
        flops_exact=after[1] == before[1],
        wall_seconds=after[2] - before[2],
        cpu_seconds=after[3] - before[3],
        peak_memory_bytes=memory.peak,
        peak_rss_bytes=int(max(run.peak_resident, run.resident.read()) - resident),
        threads=run.threads,
    )
    return Measured(answer, cost, memory.held)


class _Compiling(event.Listener):
    def on_start(self, _: Any) -> None:
        current_run().compiling += 1  # numba compiles on one thread at a time

    def on_end(self, _: Any) -> None:
        current_run().compiling -= 1


class _Loading(event.Listener):
    """Stops a run's clocks while any of its threads holds the compiler, or waits for it. These events nest."""

    _thread = threading.local()

    def on_start(self, _: Any) -> None:
        if not is_in_run():  # the process may have other users of numba
            return
        self._thread.depth = getattr(self._thread, "depth", 0) + 1
        if self._thread.depth == 1:
            self._thread.cpu_seconds, run = time.thread_time(), current_run()
            with run.lock:
                run.loading += 1
                if run.loading == 1:
                    run.wall.hold()
                    run.resident.hold()

    def on_end(self, _: Any) -> None:
        if not is_in_run():
            return
        self._thread.depth -= 1
        if self._thread.depth == 0:
            run = current_run()
            run.add_cpu_seconds(self._thread.cpu_seconds - time.thread_time())
            with run.lock:
                run.loading -= 1
                if run.loading == 0:
                    run.wall.release()
                    run.resident.release()


event.register("numba:compile", _Compiling())
event.register("numba:compiler_lock", _Loading())
