"""Holds requests until their jobs end. One thread watches the database for all of them."""

import asyncio
import logging
import threading
import time
from contextlib import closing, suppress

from store import jobs
from store.changes import Listener
from store.database import Database

_RECHECK_SECONDS = 0.5

log = logging.getLogger(__name__)


class Waiters:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: dict[asyncio.Future[None], str] = {}
        self._needed = threading.Event()
        self._closed = False
        threading.Thread(target=self._watch, daemon=True).start()

    async def until_ended(self, job_id: str, seconds: float) -> None:
        """Returns when the job has ended or does not exist, or after that long."""
        if seconds <= 0 or self._closed:
            return
        future = asyncio.get_running_loop().create_future()
        self._waiting[future] = job_id
        self._needed.set()
        try:
            async with asyncio.timeout(seconds):
                # The watcher reports only what changes from now on.
                if await asyncio.to_thread(jobs.unfinished_among, self._database, [job_id]):
                    await future
        except TimeoutError:
            pass
        finally:
            del self._waiting[future]

    def close(self) -> None:
        self._closed = True
        for future in self._waiting:
            _wake(future)

    def _watch(self) -> None:
        while not self._closed:
            try:
                self._needed.wait()
                with closing(Listener(self._database)) as listener:
                    while not self._closed:
                        self._wake_ended()
                        listener.wait(_RECHECK_SECONDS)
            except Exception as error:
                log.warning("cannot watch for finished jobs, and will try again: %s", error)
                time.sleep(_RECHECK_SECONDS)

    def _wake_ended(self) -> None:
        self._needed.clear()
        if not self._waiting and self._database.file:
            self._needed.wait()  # SQLite is polled, which is not worth doing for nobody
        if waiting := self._waiting.copy():
            unfinished = jobs.unfinished_among(self._database, set(waiting.values()))
            for future, job_id in waiting.items():
                if job_id not in unfinished:
                    with suppress(RuntimeError):  # the loop has closed
                        future.get_loop().call_soon_threadsafe(_wake, future)


def _wake(future: asyncio.Future[None]) -> None:
    if not future.done():
        future.set_result(None)
