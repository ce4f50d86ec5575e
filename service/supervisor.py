"""Keeps a worker running beside the API."""

import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from kume.workers.background import surviving
from kume.workers.processes import start_child

_CHECK_SECONDS = 0.5
_GRACE_SECONDS = 10

log = logging.getLogger(__name__)


@contextmanager
def supervised_worker() -> Iterator[None]:
    start_worker = partial(start_child, "kume.workers.worker:run_worker", signal.SIGTERM)
    stopped, worker = threading.Event(), start_worker()

    def supervise() -> None:
        nonlocal worker
        while not stopped.wait(_CHECK_SECONDS):
            if not worker.is_alive():
                log.warning("the worker died with exit code %s; starting another", worker.exitcode)
                with surviving("starting a worker"):
                    worker = start_worker()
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
