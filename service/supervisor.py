"""Keeps a worker running beside the API."""

import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from kume.workers.processes import start_child

_CHECK_SECONDS = 0.5
_GRACE_SECONDS = 10

log = logging.getLogger(__name__)


@contextmanager
def supervised_worker() -> Iterator[None]:
    stopped = threading.Event()

    def supervise() -> None:
        worker = start_child("kume.workers.worker:run_worker", signal.SIGTERM)
        while not stopped.wait(_CHECK_SECONDS):
            if not worker.is_alive():
                log.warning("the worker died with exit code %s; starting another", worker.exitcode)
                worker = start_child("kume.workers.worker:run_worker", signal.SIGTERM)
        worker.terminate()
        worker.join(_GRACE_SECONDS)
        worker.kill()

    supervisor = threading.Thread(target=supervise)
    supervisor.start()
    try:
        yield
    finally:
        stopped.set()
        supervisor.join()
