"""The worker takes batches from the database for its free slots. Celery tells it when to look at once."""

import os
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from queue import LifoQueue
from typing import Any

import celery.apps.worker
from celery import signals
from celery.exceptions import SecurityWarning
from sqlalchemy.exc import ProgrammingError

from kume.algorithms.settings import cpu_quota
from kume.store import census, transitions
from kume.store.database import UNAVAILABLE, Database
from kume.store.models import new_id
from kume.store.turns import Turns
from kume.workers.background import repeat_until, surviving
from kume.workers.broker import TASK, Broker
from kume.workers.logs import configure_logging
from kume.workers.settings import WorkerSettings
from kume.workers.slot import HandBack, Slot

_LOOK_SECONDS = 0.5  # the longest that work waits for a free slot, if the broker says nothing


class Worker:
    def __init__(self) -> None:
        self._settings = WorkerSettings()
        self._database = Database()
        self._broker = Broker(self._settings)
        self._id = new_id()
        self._cores = cpu_quota()
        self._stopping, self._woken = threading.Event(), threading.Event()
        self._turns = Turns(self._database)
        self._next_beat = 0.0
        self._supervisors = ThreadPoolExecutor(self._settings.worker_slots)
        self._slots = [Slot(self._database, self._settings, self._stopping) for _ in range(self._settings.worker_slots)]
        self._free: LifoQueue[Slot] = LifoQueue()  # the slot used last has its kernels loaded
        for slot in self._slots:
            self._free.put(slot)

    def run(self) -> None:
        app = self._broker.app

        def wake() -> None:
            self._woken.set()

        app.task(name=TASK)(wake)
        signals.setup_logging.connect(_keep_our_logging)
        signals.worker_shutting_down.connect(lambda **_: self._stopping.set(), weak=False)
        celery.apps.worker.safe_say = lambda *_, **__: None  # it would print among the JSON lines
        taker = threading.Thread(target=repeat_until, args=(self._stopping, "taking work", self._take_work))
        taker.start()
        try:
            app.Worker(
                hostname=f"kume-{os.getpid()}@{os.uname().nodename}",
                pool_cls="solo",
                quiet=True,
                without_mingle=True,
                without_gossip=True,
                without_heartbeat=True,
                redirect_stdouts=False,
            ).start()
        finally:
            self._stopping.set()
            self._woken.set()
            taker.join()
            self._supervisors.shutdown()
            for slot in self._slots:
                slot.close()
            with suppress(*UNAVAILABLE, ProgrammingError):
                census.note_alive(self._database, self._id, 0)

    def _take_work(self) -> None:
        """The heartbeat comes last in the same step, so a worker that cannot take work does not count as live."""
        seconds = self._settings.lease_seconds
        self._woken.clear()
        if self._next_beat or census.has_tables(self._database):  # the API makes them
            if not self._free.empty() and (claimed := self._turns.claim_next(seconds)):
                self._supervisors.submit(self._run_batch, self._free.get(), *claimed)
                self._woken.set()  # more may be waiting
            if time.monotonic() >= self._next_beat:
                census.note_alive(self._database, self._id, seconds)
                self._next_beat = time.monotonic() + seconds / 3
        self._woken.wait(min(_LOOK_SECONDS, seconds / 3))

    def _run_batch(self, slot: Slot, lease: transitions.Lease, jobs: list[transitions.ClaimedJob]) -> None:
        with surviving(f"batch {lease.batch_id}"):  # its lease then runs out, and recovery takes it back
            busy = len(self._slots) - self._free.qsize()
            try:
                slot.run(lease, jobs, self._settings.threads or max(1, self._cores // busy))
            except HandBack as handed:
                transitions.release(self._database, lease, handed.failure)
        self._free.put(slot)
        self._woken.set()


def _keep_our_logging(**_: Any) -> None:
    """Celery leaves logging alone if anything listens for this signal."""


def run_worker() -> None:
    configure_logging()
    # Runners inherit these. They bring their own threads, and BLAS's would fight them.
    os.environ.update(OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1", OMP_NUM_THREADS="1")
    warnings.filterwarnings("ignore", category=SecurityWarning)  # about pickle under root, and pickle is not accepted
    Worker().run()
