"""Submits jobs while processes and servers die around them, then checks that each ended once, and rightly.

The long run: `python -m tests.system.faults --jobs 1000 --faults 50`. Everything stays on loopback.
"""

import argparse
import random
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress

import httpx
import psutil
from sqlalchemy import func, select

from kume.store import models
from kume.store.database import Database
from kume.store.settings import StoreSettings
from tests.support.data import groups, npy_bytes
from tests.support.servers import eventually, frozen
from tests.support.service import STACKS, alive, runners, service_on

LEASE_SECONDS = 1.5
VARIANTS = 6


class Storm:
    def __init__(self, service, seed):
        self.service, self.chance, self.seen = service, random.Random(seed), set()
        self.api, self.workers = service.start("api"), [service.start("worker") for _ in range(2)]
        self.faults = [self.kill_runner, self.kill_worker, self.kill_api, self.freeze_worker]
        if service.redis:
            self.faults += [self.restart_redis, self.freeze_redis, self.restart_postgres]
            self.faults += [self.freeze_postgres, self.make_postgres_read_only]

    def strike(self, count):
        struck = Counter()
        while struck.total() < count:
            for fault in self.chance.sample(self.faults, len(self.faults))[: count - struck.total()]:
                time.sleep(self.chance.uniform(0.4, 1.4))
                self.seen |= {child for worker in self.workers for child in worker.children(recursive=True)}
                fault()
                struck[fault.__name__] += 1
                yield struck

    def kill_runner(self):
        found = eventually(lambda: [runner for worker in self.workers for runner in runners(worker)])
        with suppress(psutil.NoSuchProcess):
            next((each for each in found if each.status() == psutil.STATUS_RUNNING), found[0]).kill()

    def kill_worker(self):
        self.workers.pop(self.chance.randrange(2)).kill()
        self.workers.append(self.service.start("worker"))

    def kill_api(self):
        self.api.kill()
        self.api.wait()
        self.api = self.service.start("api")

    def freeze_worker(self):
        worker = self.chance.choice(self.workers)
        self.freeze([worker, *worker.children()], 1.5 * LEASE_SECONDS)

    def restart_redis(self):
        self.service.redis.close()
        self.service.redis.start()

    def freeze_redis(self):
        self.freeze([psutil.Process(self.service.redis.process.pid)], self.chance.choice([3, 8]))

    def restart_postgres(self):
        self.service.postgres.stop()
        self.service.postgres.start()

    def freeze_postgres(self):
        self.freeze(self.service.postgres.processes(), self.chance.choice([3, 8]))

    def make_postgres_read_only(self):
        with self.service.postgres.read_only():
            time.sleep(2 * LEASE_SECONDS)

    def freeze(self, processes, seconds):
        with frozen(processes):
            time.sleep(seconds)


def weather(service, job_count, fault_count, seed=0):
    service.configure(lease_seconds=LEASE_SECONDS, threads=1, worker_slots=1)
    storm = Storm(service, seed)
    # The large result takes several transactions to write, so that a kill can leave half of it.
    large, medium = (service.upload(npy_bytes(groups(rows, apart=2)[0]))["id"] for rows in (250_000, 4000))
    requests = [
        {"algorithm": "kmeans", "params": {"k": 3 + variant}, "dataset": medium} for variant in range(VARIANTS - 1)
    ]
    requests.append({"algorithm": "mst", "dataset": large})

    def labels(job_id):
        return service.http.get(f"/jobs/{job_id}/arrays/labels.npy?wait=120").raise_for_status().content

    undisturbed = [labels(service.submit(**request)["id"]) for request in requests]
    accepted, allowed = {}, threading.Semaphore(0)

    def submit_all():
        deadline = time.monotonic() + 60 + 10 * fault_count
        for number in range(job_count):
            variant = VARIANTS - 1 if number % 25 == 0 else number % (VARIANTS - 1)
            allowed.acquire(timeout=30)
            while time.monotonic() < deadline and len(accepted) <= number:
                time.sleep(0.03)
                with suppress(httpx.TransportError):  # the key makes it safe to send again
                    response = service.http.post(
                        "/jobs", json=requests[variant], headers={"Idempotency-Key": str(number)}
                    )
                    assert response.status_code in (202, 503), response.text
                    if response.status_code == 202:
                        accepted[response.json()["id"]] = variant

    submitter = threading.Thread(target=submit_all, daemon=True)
    submitter.start()
    allowed.release(-(-job_count // fault_count))
    for struck in storm.strike(fault_count):  # noqa: B007 (the last is reported)
        allowed.release(-(-job_count // fault_count))
    submitter.join()

    assert len(accepted) == job_count
    assert [job_id for job_id, variant in accepted.items() if labels(job_id) != undisturbed[variant]] == []
    finished = Counter(
        line.split('"job_id": "')[1][:32] for line in service.log().splitlines() if '"job succeeded"' in line
    )
    assert max(finished.values()) == 1
    retried = _check_store(service, job_count + VARIANTS)
    _check_processes(service, storm, requests[0])
    return f"{job_count} jobs ended once with the right labels, {retried} after a retry, through {dict(struck)}"


def _check_store(service, job_count):
    database = Database(
        StoreSettings(data_dir=service.folder / "data", database_url=service.env.get("KUME_DATABASE_URL"))
    )

    def count(table, *conditions):
        with database.read() as connection:
            return connection.scalar(select(func.count()).select_from(table).where(*conditions))

    assert count(models.jobs) == count(models.results) == job_count
    eventually(lambda: count(models.bundles) == job_count + count(models.datasets) and not count(models.batches))
    retried = count(models.jobs, models.jobs.c.attempts > 1)
    database.engine.dispose()
    return retried


def _check_processes(service, storm, request):
    current = {child for worker in storm.workers for child in worker.children(recursive=True)}
    eventually(lambda: not alive(storm.seen - current))
    # Each has one slot, so two long jobs run at once only if neither worker has gone deaf.
    endless = request | {"params": {"k": 200, "restarts": 1000}}
    job_ids = [service.submit(**endless)["id"] for _ in storm.workers]
    eventually(lambda: all(service.job(job_id)["status"] == "running" for job_id in job_ids))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("jobs", 1000), ("faults", 50), ("seed", 0)):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--stack", choices=STACKS, action="append")
    arguments = parser.parse_args()
    for stack in arguments.stack or STACKS:
        with tempfile.TemporaryDirectory() as folder, service_on(stack, folder) as service:
            print(f"{stack}: {weather(service, arguments.jobs, arguments.faults, arguments.seed)}", flush=True)
