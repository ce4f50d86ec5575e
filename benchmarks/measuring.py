"""Time and memory, measured in the same way for kume and its peers. Their process runs this too, on Python 3.13."""

import ctypes
import gc
import platform
import re
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_info

_WARM_UP_ROWS = 4000


def timed[Answer](run: Callable[[], Answer]) -> tuple[float, Answer]:
    started = time.perf_counter()
    answer = run()
    return time.perf_counter() - started, answer


def best_of[Answer](
    run: Callable[[], tuple[float, Answer]],
    most: int = 3,
    patience: float = 3,
    first: tuple[float, Answer] | None = None,
) -> tuple[float, Answer]:
    """The least time of a few runs; of fewer, if they are slow. `first` is a run that is already done."""

    def after_a_pause() -> tuple[float, Answer]:
        time.sleep(0.1)  # lets the last run's spinning threads go to sleep
        return run()

    seconds, answer = first or after_a_pause()
    times = [seconds]
    while len(times) < most and sum(times) < patience:
        seconds, answer = after_a_pause()
        times.append(seconds)
    return min(times), answer


def warm_up_rows(points: np.ndarray) -> np.ndarray:
    """Enough to load the code that large inputs use."""
    return points[: max(_WARM_UP_ROWS, len(points) // 4)].copy()


def peak_rise[Answer](run: Callable[[], Answer]) -> tuple[int, Answer]:
    """The rise in resident size that a run causes, in bytes. Linux only."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    restart_high_water_mark()
    idle = high_water_mark()
    answer = run()
    return high_water_mark() - idle, answer


def restart_high_water_mark(process: int | str = "self") -> None:
    Path(f"/proc/{process}/clear_refs").write_text("5")


def high_water_mark(process: int | str = "self") -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0])


def thread_pools() -> str:
    """The loaded BLAS and OpenMP libraries, with the instructions and threads that each chose."""
    pools = {
        " ".join(filter(None, [pool["internal_api"], pool["version"], pool.get("architecture")]))
        + f" (in {Path(pool['filepath']).parent.name}, threads: {pool['num_threads']})"
        for pool in threadpool_info()
    }
    return ", ".join([f"Python {platform.python_version()}", *sorted(pools)])
