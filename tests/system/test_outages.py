"""Whatever the broker and the database do, the service says how it is, and goes on afterwards with no restart."""

import psutil
import pytest

from tests.support.servers import eventually, frozen
from tests.system.test_lifecycle import QUICK, slow, under_way

pytestmark = pytest.mark.parametrize("stack", ["servers"], indirect=True)


def test_a_worker_takes_work_while_the_broker_is_frozen_and_after(idle):
    idle.configure(worker_slots=1, lease_seconds=15)
    idle.start("api")
    worker = idle.start("worker")
    job_id = under_way(idle, slow(idle))
    with frozen([psutil.Process(idle.redis.process.pid)]):
        idle.http.post(f"/jobs/{job_id}/cancel").raise_for_status()
        assert idle.result(**QUICK)["n_clusters"] == 2
    assert idle.result(**QUICK)["n_clusters"] == 2
    worker.terminate()
    eventually(lambda: idle.http.get("/health").json()["workers"] == 0)
