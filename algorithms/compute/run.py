"""A run is one call into the engine. Its threads, progress and counters are its own, so runs may overlap in a process,
and nothing of one is left when it ends."""

import ctypes
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar, copy_context

import psutil

from kume.algorithms.settings import default_threads

_MOST_THREADS = 256
_WATCH_SECONDS = 0.005
_GRACE_SECONDS = 0.3  # for an interrupted run's threads to reach a point at which they can stop

# Compiled code cannot read a context variable, so each thread also keeps its run's flop counter under this key.
FLOPS_KEY = ctypes.c_void_p(ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThread_tss_alloc", ctypes.pythonapi))())
ctypes.pythonapi.PyThread_tss_create(FLOPS_KEY)


class Stopped(BaseException):
    """Unwinds the threads of a run whose caller was interrupted."""


class Dial:
    """A reading that stands still while the run waits for kernels to compile or load."""

    def __init__(self, source: Callable[[], float]) -> None:
        self._source, self.skipped = source, 0.0
        self._held: float | None = None

    def read(self) -> float:
        held = self._held
        return self._source() - self.skipped if held is None else held

    def hold(self) -> None:
        self._held = self.read()

    def release(self) -> None:
        self.skipped, self._held = self._source() - self.read(), None


class Run:
    def __init__(self, threads: int | None = None) -> None:
        self.threads = min(threads or default_threads(), _MOST_THREADS)
        self.progress = 0.0
        self.kernel_flops = ctypes.c_int64()
        self.library_flops = self.estimates = 0
        self.other_cpu_seconds = 0.0  # what the pool's threads used, less what compiling did
        self.compiling = self.loading = 0  # threads that are at it
        process = psutil.Process()
        self.wall, self.resident = Dial(time.perf_counter), Dial(lambda: process.memory_info().rss)
        self.peak_resident = 0.0
        self.lock = threading.Lock()
        self._pool = ThreadPoolExecutor(_MOST_THREADS, "kume", self._adopt_thread)
        self._is_stopped = False

    def call[Answer](self, work: Callable[[], Answer], watch: Callable[[Run], None] | None = None) -> Answer:
        """The work gets a thread of its own. The caller's only watches, so Ctrl-C reaches it at once, even while a
        kernel runs or compiles."""
        answers: list[Answer] = []
        errors: list[BaseException] = []

        def carry_out() -> None:
            self._adopt_thread()
            _current.set(self)
            try:
                with self._pool:
                    answers.append(work())
            except BaseException as error:
                errors.append(error)

        thread = threading.Thread(target=carry_out, name="kume", daemon=True)
        try:
            thread.start()
            thread.join(_WATCH_SECONDS)
            while thread.is_alive():
                self.peak_resident = max(self.resident.read(), self.peak_resident)
                if watch:
                    watch(self)
                thread.join(_WATCH_SECONDS)
        except BaseException:
            self._is_stopped = True
            with suppress(RuntimeError):  # it may not have started
                thread.join(_GRACE_SECONDS)
            raise
        if errors:
            raise errors.pop()
        return answers[0]

    def beside(self, work: Callable[[], None]) -> Future[None]:
        """Starts part of the work on another of the run's threads."""

        def timed() -> None:
            started = time.thread_time()
            work()
            self.add_cpu_seconds(time.thread_time() - started)

        return self._pool.submit(copy_context().run, timed)

    def add_cpu_seconds(self, seconds: float) -> None:
        with self.lock:
            self.other_cpu_seconds += seconds

    def stop_if_asked(self) -> None:
        if self._is_stopped:
            raise Stopped

    def _adopt_thread(self) -> None:
        ctypes.pythonapi.PyThread_tss_set(FLOPS_KEY, ctypes.byref(self.kernel_flops))


_current: ContextVar[Run] = ContextVar("run")
_UNWATCHED = Run(threads=1)


def current_run() -> Run:
    """Outside any run, code gets one thread, and nothing reads its counters."""
    return _current.get(_UNWATCHED)


def is_in_run() -> bool:
    return current_run() is not _UNWATCHED
