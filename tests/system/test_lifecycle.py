"""Real processes, started, stopped and killed."""

import signal
import time

import psutil
import pytest

from tests.support.data import TUTORIAL, groups, npy_bytes
from tests.support.servers import eventually
from tests.support.service import alive, runners

QUICK = {"algorithm": "kmeans", "params": {"k": 2}, "data": TUTORIAL}


def slow(service, restarts=1000):
    dataset = service.upload(npy_bytes(groups(19_000, 8, apart=0)[0]))["id"]
    return {"algorithm": "kmeans", "params": {"k": 60, "restarts": restarts}, "dataset": dataset}


def under_way(service, request):
    job_id = service.submit(**request)["id"]
    eventually(lambda: service.job(job_id)["progress"] > 0)
    return job_id


def test_results_outlive_a_restart_and_stopping_leaves_no_process(idle):
    for stop in (signal.SIGINT, signal.SIGTERM):
        server = idle.start()
        result = idle.result(**QUICK)
        family = server.children(recursive=True)
        server.send_signal(stop)
        assert server.wait(30) == 0
        eventually(lambda family=family: not alive(family))
    idle.start("api")
    assert idle.http.get(f"/jobs/{result['job_id']}/result").json() == result
    assert "Traceback" not in idle.log()


def test_a_job_survives_its_worker_being_killed(idle):
    server = idle.start()
    request = slow(idle, restarts=25)
    undisturbed = idle.result(**request)
    job_id = under_way(idle, request)
    (worker,) = runners(server)
    orphans = runners(worker)
    worker.kill()
    job = idle.job(job_id, wait=200)
    assert (job["status"], job["attempts"]) == ("succeeded", 2)
    result = idle.http.get(f"/jobs/{job_id}/result").json()
    assert (result["labels"], result["cost"]["flops"]) == (undisturbed["labels"], undisturbed["cost"]["flops"])
    assert not alive(orphans)


def test_a_comparison_loses_and_repeats_no_run_when_its_worker_is_killed(idle):
    server = idle.start()
    sweep = {"algorithm": "mst", "grid": {"threshold": [0.6 + step / 50 for step in range(15)]}}
    request = {
        "datasets": [idle.upload(npy_bytes(groups(20_000)[0]))["id"]],
        "algorithms": [sweep],
        "snr_db": [20],
        "repeats": 3,
    }
    undisturbed = idle.compare(**request)["runs"]
    path = idle.http.post("/comparisons", json=request).headers["location"]
    eventually(lambda: idle.http.get(path).json()["runs_ended"] > 2)
    runners(server)[0].kill()
    runs = idle.http.get(f"{path}/result?wait=200").json()["runs"]

    def table(runs):
        return [
            (run["params"], run["repeat"], run["n_clusters"], run["robustness"], run["cost"]["flops"]) for run in runs
        ]

    assert table(runs) == table(undisturbed) and len({run["job_id"] for run in runs}) == 60
    assert {idle.job(run["job_id"])["attempts"] for run in runs} == {1, 2}


def test_cancelling_stops_the_work_while_every_slot_is_busy(idle):
    idle.configure(worker_slots=2)
    idle.start("api")
    worker = idle.start("worker")
    request = slow(idle)
    running = [under_way(idle, request) for _ in range(2)]
    queued, busy = idle.submit(**QUICK)["id"], runners(worker)
    response = idle.http.get(f"/jobs/{queued}/result")
    assert (response.status_code, response.headers["retry-after"]) == (409, "1")
    for job_id in running * 2:
        assert idle.http.post(f"/jobs/{job_id}/cancel").json()["status"] == "cancelled"
    eventually(lambda: not alive(busy), seconds=10)
    assert idle.job(queued, wait=200)["status"] == "succeeded"
    assert "cancelled" in idle.http.get(f"/jobs/{running[0]}/result").json()["detail"]


def test_a_job_longer_than_its_lease_keeps_it_and_sigterm_hands_it_back(idle):
    idle.start("api")
    worker = idle.start("worker")
    job_id = under_way(idle, slow(idle))
    time.sleep(4)
    assert (idle.job(job_id)["status"], idle.job(job_id)["attempts"]) == ("running", 1)
    worker.terminate()
    worker.wait(30)
    assert (idle.job(job_id)["status"], idle.job(job_id)["attempts"]) == ("queued", 0)


def test_a_job_runs_though_its_message_was_lost(idle):
    idle.start("api")
    if idle.redis:
        idle.redis.close()
    else:
        (idle.folder / "data" / "broker.db").mkdir()  # in the way of the broker's file
    job_id = idle.submit(**QUICK)["id"]
    if idle.redis:
        idle.redis.start()
    else:
        (idle.folder / "data" / "broker.db").rmdir()
    idle.start("worker")
    assert idle.job(job_id, wait=100)["status"] == "succeeded"


def test_killing_the_server_leaves_no_process(idle):
    server = idle.start()
    under_way(idle, slow(idle))
    family = server.children(recursive=True)
    server.kill()
    eventually(lambda: not alive(family))


@pytest.mark.parametrize("stack", ["embedded"], indirect=True)
def test_a_first_run_reports_no_compile_time_and_the_same_cost(idle, tmp_path):
    idle.configure(cache_dir=tmp_path / "empty cache", threads=1)
    idle.start()
    job_id = idle.submit(**QUICK)["id"]
    eventually(lambda: idle.job(job_id)["compiling"])
    started = time.monotonic()
    first = idle.http.get(f"/jobs/{job_id}/result?wait=200").json()["cost"]
    waited = time.monotonic() - started
    second = idle.result(**QUICK)["cost"]
    assert first["flops"] == second["flops"]
    assert first["peak_memory_bytes"] == pytest.approx(second["peak_memory_bytes"], abs=16_384)
    assert first["wall_seconds"] < waited / 20


def test_only_runners_load_numba(idle):
    server = idle.start()
    idle.result(**QUICK)
    (worker,) = runners(server)

    def has_llvm(process: psutil.Process):
        return any("llvmlite" in region.path for region in process.memory_maps())

    assert not has_llvm(server) and not has_llvm(worker) and any(map(has_llvm, runners(worker)))
