"""kume runs inside other people's processes, and must leave them as it found them."""

import gc
import os
import signal
import subprocess
import sys
import textwrap
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

import kume
from tests.support.data import IRIS, groups
from tests.support.servers import eventually

LONG_CALL = """
    import numpy as np, kume
    points = np.random.default_rng(0).normal(size=(19_000, 8))
    kume.cluster(points[:500], "kmeans", k=3)
    try:
        print("begun", flush=True)
        kume.cluster(points, "kmeans", k=99, restarts=1000)
    except KeyboardInterrupt:
        print("interrupted", flush=True)
        input()
        print(kume.cluster(points[:500], "kmeans", k=3).n_clusters)
"""


def python(script, *options):
    return [sys.executable, *options, "-c", textwrap.dedent(script)]


def test_importing_loads_nothing_heavy_and_the_optional_libraries_are_optional():
    script = """
        import sys
        sys.modules.update(pandas=None, polars=None, sklearn=None)
        import kume
        assert not {"numpy", "numba", "httpx", "pydantic"} & sys.modules.keys()
        result = kume.cluster([{"x": 1.5}, {"x": 2.5}, {"x": 9.5}], "kmeans", k=2)
        print(result.labels, repr(result)[:18])
        assert not {"matplotlib", "sqlalchemy", "fastapi", "celery"} & sys.modules.keys()
        try:
            kume.Clusterer
        except ImportError as error:
            print(error)
    """
    assert subprocess.check_output(python(script), text=True).splitlines() == [
        "[0 0 1] kmeans: 2 clusters",
        "kume.Clusterer needs scikit-learn: pip install scikit-learn",
    ]


def test_overlapping_calls_keep_their_own_costs():
    calls = [(groups(rows, 4, apart=2)[0], k, threads) for rows, k, threads in [(40_000, 9, 2), (3000, 20, 1)]]

    def cost(call):
        return kume.cluster(call[0], "kmeans", k=call[1], threads=call[2]).cost

    alone = list(map(cost, calls))
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(cost, calls * 6))
    for own, overlapped in zip(alone * 6, together, strict=True):
        assert (overlapped.flops, overlapped.threads) == (own.flops, own.threads)
        assert overlapped.peak_memory_bytes == pytest.approx(own.peak_memory_bytes, rel=0.05)
        assert overlapped.cpu_seconds <= overlapped.wall_seconds * overlapped.threads * 1.01 + 1e-3


def test_another_threads_arrays_are_not_counted():
    points, done = groups(40_000, 4, apart=2)[0], threading.Event()
    alone = kume.cluster(points, "kmeans", k=9).cost

    def allocate():
        while not done.is_set():
            np.ones(10**7)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(allocate)
        try:
            beside = kume.cluster(points, "kmeans", k=9).cost
        finally:
            done.set()
    assert beside.peak_memory_bytes == pytest.approx(alone.peak_memory_bytes, rel=0.05)


def test_a_forked_child_can_cluster_too():
    script = """
        import multiprocessing, numpy as np, kume
        points = np.random.default_rng(0).normal(size=(200_000, 4))
        def flops(_):
            return kume.cluster(points, "kmeans", k=5, threads=2).cost.flops
        own = flops(0)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            assert pool.map(flops, range(2)) == [own, own]
    """
    subprocess.run(python(script), check=True, timeout=200)


def test_no_thread_outlives_a_call():
    before = set(threading.enumerate())
    repr(kume.cluster(groups(200_000)[0], "kmeans", k=3, threads=2))
    assert set(threading.enumerate()) <= before


@pytest.mark.parametrize("collecting", [True, False])
def test_the_collector_and_tracemalloc_are_left_as_they_were(collecting):
    untraced = kume.cluster(IRIS, "kmeans", k=3).cost
    assert not tracemalloc.is_tracing()
    (gc.enable if collecting else gc.disable)()
    tracemalloc.start(3)
    try:
        held = bytearray(10**6)
        traced = kume.cluster(IRIS, "kmeans", k=3).cost
        assert gc.isenabled() == collecting and tracemalloc.get_traceback_limit() == 3
        assert tracemalloc.get_object_traceback(held) and tracemalloc.get_traced_memory()[1] > len(held)
    finally:
        tracemalloc.stop()
        gc.enable()
    assert traced.peak_memory_bytes == untraced.peak_memory_bytes
    assert np._core.multiarray.get_handler_name(np.ones(3)) == "default_allocator"


def test_the_callers_own_numba_settings_stay():
    import numba

    kume.cluster(IRIS, "kmeans", k=3)
    assert os.environ.get("NUMBA_CACHE_DIR", "") == numba.config.CACHE_DIR
    assert numba.njit(lambda x: x + 1.0)(1.0) == 2


def test_ctrl_c_stops_the_work_and_a_terminal_gets_a_bar():
    screen, terminal = os.openpty()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(python(LONG_CALL), stderr=terminal, env=os.environ | {"TERM": "xterm"}, **pipes) as child:
        try:
            assert child.stdout.readline() == "begun\n"
            eventually(lambda: b"kmeans \x1b" in os.read(screen, 10_000))
            child.send_signal(signal.SIGINT)
            assert child.stdout.readline() == "interrupted\n"
            time.sleep(1)
            assert psutil.Process(child.pid).cpu_percent(0.3) < 20
            assert child.communicate("\n", timeout=60)[0] == "3\n"
        finally:
            child.kill()
