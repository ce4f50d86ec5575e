"""A slot supervises one runner: it renews the lease, and kills the runner to cancel a job or enforce a limit."""

import logging
import signal
import threading
import time
from collections.abc import Sequence
from contextlib import suppress

import psutil

from kume.store import transitions
from kume.store.database import UNAVAILABLE, Database
from kume.store.problem import Problem
from kume.store.transitions import ClaimedJob, Lease
from kume.workers.orders import BUILDING, Gauge, Order
from kume.workers.processes import context, start_child
from kume.workers.settings import WorkerSettings

_WATCH_SECONDS = 0.1
_REPORT_SECONDS = 0.25

log = logging.getLogger(__name__)


class HandBack(Exception):
    """This worker cannot finish the batch. With a reason, that spends an attempt."""

    def __init__(self, failure: str | None) -> None:
        self.failure = failure


class Slot:
    def __init__(self, database: Database, settings: WorkerSettings, stopping: threading.Event) -> None:
        self._database, self._settings, self._stopping = database, settings, stopping
        self._gauge: Gauge = context.RawValue(Gauge)
        self._start_runner()

    def run(self, lease: Lease, jobs: Sequence[ClaimedJob], threads: int) -> None:
        """Returns when no job is left for this lease. Stopping one job restarts the batch's others."""
        while jobs:
            if not self._runner.is_alive():
                self._replace_runner()
            try:
                if self._supervise(Order(lease, list(jobs), threads)):
                    return
            except BaseException:
                self._replace_runner()
                raise
            self._replace_runner()
            wanted = transitions.still_wanted(self._database, lease)
            jobs = [job for job in jobs if job.id in wanted]
        raise HandBack(None)  # finds nothing to do, and retires the batch

    def close(self) -> None:
        self._runner.kill()
        self._runner.join()
        self._pipe.close()

    def _start_runner(self) -> None:
        self._pipe, far_end = context.Pipe()
        self._runner = start_child("kume.workers.runner:serve", signal.SIGKILL, far_end, self._gauge)
        far_end.close()

    def _replace_runner(self) -> None:
        self.close()
        if not self._stopping.is_set():
            self._start_runner()

    def _supervise(self, order: Order) -> bool:
        """True if the runner finished the order; false if it must be stopped."""
        gauge = self._gauge
        gauge.progress, gauge.job, gauge.compiling, gauge.has_begun = 0.0, BUILDING, False, False
        looked = renewed = time.monotonic()
        spent, at = 0.0, BUILDING
        reported = (0.0, False)
        try:
            self._pipe.send(order)
            while not self._pipe.poll(_WATCH_SECONDS):
                if self._stopping.is_set():
                    raise HandBack(None)
                now, state = time.monotonic(), (round(gauge.progress, 2), gauge.compiling)
                # A job's time is its own, and compiling or starting a runner is no fault of its.
                spent = 0.0 if gauge.job != at else spent + (now - looked) * (gauge.has_begun and not gauge.compiling)
                looked, at = now, gauge.job
                with suppress(*UNAVAILABLE):  # the work goes on, and its commit is fenced
                    if not self._may_go_on(order, spent):
                        return False
                    if now - renewed > (_REPORT_SECONDS if state != reported else order.lease.seconds / 4):
                        transitions.renew(self._database, order.lease, *state)
                        renewed, reported = now, state
            failure = self._pipe.recv()
        except EOFError, OSError, psutil.Error:
            self._runner.join(1)
            code = self._runner.exitcode
            failure = None if self._stopping.is_set() else f"its process died (exit code {code}), perhaps out of memory"
            raise HandBack(failure) from None
        if failure:
            raise HandBack(failure)
        return True

    def _may_go_on(self, order: Order, seconds: float) -> bool:
        index = self._gauge.job
        at_hand = [job.id for job in (order.jobs if index == BUILDING else order.jobs[index : index + 1])]
        if problem := self._broken_limit(seconds):
            transitions.fail(self._database, order.lease, at_hand, problem)
            return False
        if not transitions.still_wanted(self._database, order.lease).isdisjoint(at_hand):
            return True
        # The runner may have ended the job itself a moment ago, and be about to move on.
        return self._pipe.poll(_WATCH_SECONDS) or self._gauge.job != index

    def _broken_limit(self, seconds: float) -> Problem | None:
        settings = self._settings
        if seconds > settings.job_time_limit:
            limit = f"{settings.job_time_limit:g} seconds"
            return Problem(422, f"the job ran for more than {limit}; use fewer rows, or raise KUME_JOB_TIME_LIMIT")
        if psutil.Process(self._runner.pid).memory_info().rss > settings.job_memory_limit:
            limit = settings.job_memory_limit.human_readable(decimal=True)
            return Problem(422, f"the job used more than {limit}; use fewer rows, or raise KUME_JOB_MEMORY_LIMIT")
        return None
