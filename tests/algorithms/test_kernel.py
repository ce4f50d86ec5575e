import gc
import inspect
import math
import subprocess
import sys
import time

import numba
import numpy as np
import pytest

from kume.algorithms.compute import disk_cache, meter, progress
from kume.algorithms.compute.counting import CountingCompiler
from kume.algorithms.compute.kernel import inlined, kernel
from kume.algorithms.compute.lanes import load, multiply_add, root, store
from kume.algorithms.compute.meter import add_estimated_flops
from kume.algorithms.compute.run import Run, current_run
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.neighbors import centers
from kume.algorithms.partitional import clarans, fuzzy_cmeans, soft


@kernel
def dot(start, stop, x, y):
    total = 0.0
    for index in range(start, stop):
        total += x[index] * y[index]
    return total


@inlined
def distance(points, i, j):
    total = 0.0
    for feature in range(points.shape[1]):
        total += (points[i, feature] - points[j, feature]) ** 2
    return math.sqrt(total)


@kernel
def diameter(points):
    longest = 0.0
    for i in range(len(points)):
        for j in range(i):
            longest = max(longest, distance(points, i, j))
    return longest


@kernel
def halve_positives(values):
    for index in range(len(values)):
        if values[index] > 0:
            values[index] = abs(values[index]) / 2


@kernel
def in_lanes(values):
    for first in range(0, len(values), 8):
        some = load(values, first, 8)
        store(values, first, root(multiply_add(some, some, some) + 1.0))


@numba.njit
def hidden(count):
    return int(count * 1.5)


def uncached(function):
    return numba.njit(pipeline_class=CountingCompiler)(function)


def flops_of(function, *arguments, threads=1):
    run = Run(threads)
    run.call(lambda: function(*arguments))
    return run.kernel_flops.value


def measure(work):
    return Run().call(lambda: meter.measure(work))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_flops_equal_closed_forms(dtype):
    x = np.arange(-300, 700, dtype=dtype)
    assert flops_of(dot, 0, 1000, x, x) == 2 * 1000
    assert flops_of(diameter, x.reshape(200, 5)) == 200 * 199 // 2 * (3 * 5 + 1)
    assert flops_of(halve_positives, x.copy()) == 699
    expected = np.sqrt(x * x + x + 1)
    assert flops_of(in_lanes, x) == 4 * 1000
    np.testing.assert_allclose(x, expected, rtol=1e-6)


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_threads_lose_no_flops_and_keep_chunks_in_order(threads):
    x = np.arange(100_003.0)
    assert flops_of(map_chunks, dot, len(x), 100, x, x, threads=threads) == 2 * len(x)
    assert Run(threads).call(lambda: map_chunks(dot, 5, 2, x, x)) == [1, 13, 16]


@pytest.mark.parametrize(
    "body",
    [
        lambda x: np.dot(x, x),
        lambda x: x @ x,
        lambda x: (x * 2)[0],
        lambda x: x.sum(),
        lambda x: np.mean(x),
        lambda x: math.hypot(x[0], x[1]),
        lambda x: hidden(len(x)),
    ],
)
def test_uncountable_float_work_fails_to_compile(body):
    with pytest.raises(numba.NumbaError, match="cannot count"):
        kernel(body)(np.ones(3))


def test_a_kernel_cannot_allocate():
    with pytest.raises(numba.NumbaError, match="NRT"):
        kernel(lambda count: len(np.zeros(count, np.int64)))(3)


def test_code_from_the_disk_cache_still_counts():
    script = (
        "from tests.algorithms.test_kernel import *; x = np.ones(50); "
        "print(flops_of(dot, 0, 50, x, x), sum(dot.stats.cache_hits.values()))"
    )
    dot(0, 1, np.ones(1), np.ones(1))
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["100", "1"]


def test_the_meter_leaves_out_compiling():
    fresh = uncached(lambda x: x * x + 1.0)
    compiled_at_start = []

    def run():
        compiled_at_start.append(bool(fresh.signatures))
        return fresh(2.0)

    measured = measure(run)
    assert (measured.answer, measured.cost.flops) == (5.0, 2)
    assert compiled_at_start[:2] == [False, True]


def test_a_long_run_is_not_repeated_and_its_clock_stops_for_compiling():
    fresh, spans = uncached(lambda x: x * x + 2.0), []

    def run():
        started = time.perf_counter()
        fresh(2.0)
        spans.append(time.perf_counter() - started)
        time.sleep(0.3)

    started = time.perf_counter()
    cost = measure(run).cost
    (compiling,) = spans
    assert 0.3 <= cost.wall_seconds < time.perf_counter() - started - compiling / 2


def test_the_meter_sees_peak_memory_and_estimates():
    def run():
        add_estimated_flops(7)
        ones = np.ones(1_000_000)
        time.sleep(0.03)  # the sampler of the resident size reads meanwhile, and must not show
        return float(ones[0])

    cost = measure(run).cost
    assert 8_000_000 <= cost.peak_memory_bytes < 8_000_100
    assert (cost.flops, cost.flops_exact) == (7, False)


def test_the_meter_follows_an_array_that_is_resized_or_outlives_the_run():
    def run():
        grown = np.zeros(1000)
        grown.resize(3000, refcheck=False)
        grown.resize(2000, refcheck=False)
        return grown

    measured = measure(run)
    assert (measured.cost.peak_memory_bytes, measured.held_bytes) == (24_000, 16_000)
    gc.collect()
    measured.answer.resize(100_000, refcheck=False)
    assert not measured.answer.any()


def test_progress_nests_and_never_goes_back():
    def reports():
        with progress.step(0.5, 1), progress.step(0, 0.5):
            for fraction in (0.5, 0.2):
                progress.report(fraction)
                yield current_run().progress
        yield current_run().progress

    assert Run().call(lambda: list(reports())) == [0.625, 0.625, 1]


def test_a_kernel_is_compiled_again_when_a_module_that_it_imports_changes(monkeypatch):
    def with_edit_to(edited):
        disk_cache.fingerprint.cache_clear()
        monkeypatch.setattr(inspect, "getsource", lambda module: source_of(module) + "#" * (module is edited))
        return disk_cache.fingerprint(fuzzy_cmeans.__name__)

    source_of = inspect.getsource
    unedited = with_edit_to(None)
    # `centers` is reached through another module, and `soft` is also imported as a whole.
    assert unedited not in {with_edit_to(centers), with_edit_to(soft), with_edit_to(progress)}
    assert with_edit_to(clarans) == unedited
    disk_cache.fingerprint.cache_clear()
