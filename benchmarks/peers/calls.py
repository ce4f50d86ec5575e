"""What a peer's process can be asked to do."""

import warnings
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.measuring import best_of, peak_rise, thread_pools, timed, warm_up_rows


class Measured(NamedTuple):
    seconds: float
    memory: int
    answer: Any


def measure(run: Callable[..., Any], file: Path, arguments: list[Any], read: Callable[[Any], Any]) -> Measured:
    """Memory is that of the first whole run: after it, an allocator's spare memory would hide the rise."""
    points = np.load(file)
    run(warm_up_rows(points), *arguments)
    once = partial(timed, partial(run, points, *arguments))
    memory, first = peak_rise(once)
    seconds, answer = best_of(once, first=first)
    return Measured(seconds, memory, read(answer))


def label_each(method: Callable[[np.ndarray, int], Any], sets: list[tuple[Path, int]]) -> list[Any]:
    with warnings.catch_warnings(action="ignore"):
        return [method(np.load(file), k) for file, k in sets]


def csv_seconds(file: Path) -> float:
    import pandas

    return best_of(partial(timed, partial(pandas.read_csv, file)))[0]


def loaded_thread_pools() -> str:
    for library in ("sklearn.cluster", "faiss", "mlpack"):  # those that bring a BLAS
        import_module(library)
    return thread_pools()
