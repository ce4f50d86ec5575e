"""The Celery worker: a pool of threads, each of which runs a batch in a free slot."""

import logging
import os
import threading
import warnings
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
from kume.workers.broker import TASK, Broker
from kume.workers.logs import configure_logging
from kume.workers.settings import WorkerSettings
from kume.workers.slot import HandBack, Slot

log = logging.getLogger(__name__)


class Worker:
    def __init__(self) -> None:
        self._settings = WorkerSettings()
        self._database = Database()
        self._broker = Broker(self._settings)
        self._id = new_id()
        self._cores = cpu_quota()
        self._stopping = threading.Event()
        self._slots = [Slot(self._database, self._settings, self._stopping) for _ in range(self._settings.worker_slots)]
        self._free: LifoQueue[Slot] = LifoQueue()  # the slot used last has its kernels loaded
        for slot in self._slots:
            self._free.put(slot)

    def run(self) -> None:
        app = self._broker.app

        def run_batch(batch_id: str) -> None:
            try:
                self._run_batch(batch_id)
            except UNAVAILABLE as error:
                log.warning("batch %s is left to recovery: %s", batch_id, error)

        app.task(name=TASK)(run_batch)
        signals.setup_logging.connect(_keep_our_logging)
        signals.worker_shutting_down.connect(lambda **_: self._stopping.set(), weak=False)
        celery.apps.worker.safe_say = lambda *_, **__: None  # it would print among the JSON lines
        threading.Thread(target=self._beat, daemon=True).start()
        try:
            app.Worker(
                hostname=f"kume-{os.getpid()}@{os.uname().nodename}",
                pool_cls="threads",  # a forked pool cannot stop code that holds the GIL
                concurrency=len(self._slots),
                quiet=True,
                without_mingle=True,
                without_gossip=True,
                without_heartbeat=True,
                redirect_stdouts=False,
            ).start()
        finally:
            self._stopping.set()
            for slot in self._slots:
                slot.close()
            with suppress(*UNAVAILABLE, ProgrammingError):
                census.note_alive(self._database, self._id, 0)

    def _beat(self) -> None:
        pause = 0.0
        while not self._stopping.wait(pause):
            pause = 0.2
            with suppress(*UNAVAILABLE, ProgrammingError):  # the tables may not have been made yet
                census.note_alive(self._database, self._id, self._settings.lease_seconds)
                pause = self._settings.lease_seconds / 3

    def _run_batch(self, batch_id: str) -> None:
        if self._stopping.is_set():
            return
        slot = self._free.get()
        try:
            if claimed := transitions.claim(self._database, batch_id, self._settings.lease_seconds):
                self._run_claimed(slot, *claimed)
        finally:
            self._free.put(slot)

    def _run_claimed(self, slot: Slot, lease: transitions.Lease, jobs: list[transitions.ClaimedJob]) -> None:
        busy = len(self._slots) - self._free.qsize()
        try:
            slot.run(lease, jobs, self._settings.threads or max(1, self._cores // busy))
        except HandBack as handed:
            if queue := transitions.release(self._database, lease, handed.failure):
                self._broker.publish(lease.batch_id, queue)


def _keep_our_logging(**_: Any) -> None:
    """Celery leaves logging alone if anything listens for this signal."""


def run_worker() -> None:
    configure_logging()
    # Runners inherit these. They bring their own threads, and BLAS's would fight them.
    os.environ.update(OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1", OMP_NUM_THREADS="1")
    warnings.filterwarnings("ignore", category=SecurityWarning)  # about pickle under root, and pickle is not accepted
    Worker().run()
