import asyncio
import socket
import threading
import tracemalloc
from contextlib import ExitStack

import numpy as np
import pytest
from sklearn.decomposition import PCA

from kume.algorithms.specs.errors import TooLarge
from kume.algorithms.specs.table import Column, Dataset
from kume.plots.plane import PlottedJob, plane_of
from kume.service import estimates, spooling
from kume.service.budget import LIGHT_BYTES, Budget
from tests.support.data import npy_bytes
from tests.support.service import service_on

MB = 10**6


class Line:
    """Work that notes when it starts, and ends when told."""

    def __init__(self, size):
        self.budget, self.started, self.ends, self.tasks = Budget(size * MB), [], {}, {}

    async def add(self, name, size):
        self.ends[name] = threading.Event()

        def work():
            self.started.append(name)
            assert self.ends[name].wait(30)

        self.tasks[name] = asyncio.create_task(self.budget.run(name[0], lambda: size * MB, work))
        await asyncio.sleep(0.1)

    async def end(self, *names):
        for name in names:
            self.ends[name].set()
            await self.tasks[name]
            await asyncio.sleep(0.1)


def test_keys_take_turns_and_light_work_does_not_wait():
    async def scenario():
        line = Line(100)
        for name in ("a1", "a2", "a3", "b1", "b2"):
            await line.add(name, 60)
        assert line.started == ["a1"]
        assert await line.budget.run("a", lambda: 1000, lambda: "light") == "light"
        with pytest.raises(TooLarge, match="KUME_API_MEMORY_BUDGET"):
            await line.budget.run("b", lambda: 101 * MB, pytest.fail)
        await line.end("a1", "b1", "a2", "b2", "a3")
        assert line.started == ["a1", "b1", "a2", "b2", "a3"]

    asyncio.run(scenario())


def test_one_key_leaves_room_for_another():
    async def scenario():
        line = Line(100)
        for name in ("a1", "a2", "a3", "b1"):
            await line.add(name, 10)
        assert line.started == ["a1", "a2", "b1"]
        await line.end(*line.tasks)

    asyncio.run(scenario())


def test_a_share_comes_back_when_its_work_ends_in_any_way():
    async def scenario():
        line = Line(100)
        with pytest.raises(ZeroDivisionError):
            await line.budget.run("a", lambda: 100 * MB, lambda: 1 / 0)
        for name in ("a1", "b1", "c1"):
            await line.add(name, 100)
        line.tasks["a1"].cancel()
        line.tasks["b1"].cancel()
        await asyncio.sleep(0.1)
        assert line.started == ["a1"]  # its thread still holds the memory
        line.ends["a1"].set()
        await line.end("c1")
        assert line.started == ["a1", "c1"]

    asyncio.run(scenario())


def test_a_download_that_has_stopped_is_dropped(monkeypatch):
    monkeypatch.setattr(spooling, "STALL_SECONDS", 0.1)
    files = []

    async def never(*_):
        await asyncio.Event().wait()

    response = spooling.SpooledResponse(lambda file: (files.append(file), file.write(bytes(MB))), "text/csv")
    asyncio.run(asyncio.wait_for(response({"type": "http"}, never, never), 30))
    assert files[0].closed


def test_stalled_clients_hold_no_turn_and_what_cannot_fit_is_refused(tmp_path):
    with service_on("embedded", tmp_path, api_memory_budget="60MB") as service, ExitStack() as sockets:
        service.start()

        def stall(head):
            connection = sockets.enter_context(socket.create_connection(("127.0.0.1", service.port), 60))
            connection.sendall(head.format("HTTP/1.1\r\nHost: localhost").encode())
            return connection

        rows = np.random.default_rng(0).normal(size=(100_000, 6))
        job_id = service.result(algorithm="kmeans", params={"k": 2}, dataset=service.upload(npy_bytes(rows))["id"])[
            "job_id"
        ]
        for path in ("/jobs", "/datasets") * 2:
            stall(f"POST {path} {{}}\r\nContent-Length: {10 * MB}\r\n\r\n" + "[1," * 200_000)
            assert stall(f"GET /jobs/{job_id}/result.csv {{}}\r\n\r\n").recv(12) == b"HTTP/1.1 200"
        download = service.http.get(f"/jobs/{job_id}/result.csv")
        assert np.array_equal(np.loadtxt(download.text.splitlines()[1:], delimiter=",")[:, :6], rows)

        assert stall(f"POST /jobs {{}}\r\nContent-Length: {30 * MB}\r\n\r\n").recv(12) == b"HTTP/1.1 413"
        for path, body in (("/jobs", b'{"data":[' + b"[1]," * MB + b"[1]]}"), ("/datasets", b"1,2\n" * 2 * MB)):
            refusal = service.http.post(path, content=body)
            assert refusal.status_code == 413 and "KUME_API_MEMORY_BUDGET" in refusal.json()["detail"]
        assert "Traceback" not in service.log()


def test_wide_rows_and_distinct_words_count_in_an_estimate(tmp_path):
    def estimate(content):
        (tmp_path / "file").write_text(content)
        return estimates.of_file(tmp_path / "file", 10**12)

    numbers = ["1"] * 20_000
    assert estimate("\n".join(numbers)) < LIGHT_BYTES
    assert min(estimate(",".join(numbers)), estimate(f'{{"data": [[{",".join(numbers)}]]}}')) > 100 * MB
    assert estimate("\n".join(f"w{n:05}" for n in range(20_000))) > 3 * estimate("w00000\n" * 20_000)


@pytest.mark.parametrize("shape", [(1, 20_000), (2, 20_000), (50, 5000), (1500, 20_000)], ids=str)
def test_a_wide_table_is_put_on_a_plane_in_little_memory(shape):
    random, rows = np.random.default_rng(0), np.arange(shape[0])
    values = (random.normal(size=(shape[0], 2)) * [9, 3]) @ random.normal(size=(2, shape[1]))
    summary = {"metric": "euclidean", "features": ["v"], "preprocess": {"scale": "none", "log": [], "components": None}}
    job = PlottedJob(summary, {}, Dataset("table", shape[0], [], lambda _: {"v": Column(values)}), ["v"])
    tracemalloc.start()
    try:
        places = plane_of(job, rows).at(rows)
        assert tracemalloc.get_traced_memory()[1] < 100 * MB
    finally:
        tracemalloc.stop()
    # The rows lie in a plane, so their distances are kept.
    assert np.allclose(np.linalg.norm(places[:50] - places[0], axis=1), np.linalg.norm(values[:50] - values[0], axis=1))
    if shape[0] == 50:
        assert np.allclose(np.abs(places), np.abs(PCA(2, svd_solver="full").fit_transform(values)))
