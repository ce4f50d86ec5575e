"""Holds requests until their jobs end. One thread watches the database for all of them."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Collection
from contextlib import closing, suppress

from kume.store import jobs
from kume.store.changes import Listener
from kume.store.database import Database

_RECHECK_SECONDS = 0.5
_COMPARISON_PAUSE_SECONDS = 0.02  # its runs commit all the time, and its query is heavier

# Gives the ids, among some, that have not ended.
Check = Callable[[Database, Collection[str]], set[str]]

log = logging.getLogger(__name__)


class Waiters:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: dict[asyncio.Future[None], tuple[Check, str]] = {}
        self._needed = threading.Event()
        self._closed = False
        threading.Thread(target=self._watch, daemon=True).start()

    async def until_ended(self, asker: Database, awaited_id: str, seconds: float, check: Check) -> None:
        """Returns when what is awaited has ended or is not visible to `asker`, or after `seconds`."""
        if seconds <= 0 or self._closed:
            return
        future = asyncio.get_running_loop().create_future()
        self._waiting[future] = check, awaited_id
        self._needed.set()
        try:
            async with asyncio.timeout(seconds):
                # The watcher reports only what changes from now on.
                if await asyncio.to_thread(check, asker, [awaited_id]):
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
            self._needed.wait()  # SQLite is polled, so pause while no request waits
        waiting = self._waiting.copy()
        unfinished: set[str] = set()
        for check in {check for check, _ in waiting.values()}:
            unfinished |= check(self._database, {awaited for own, awaited in waiting.values() if own is check})
        for future, (_, awaited) in waiting.items():
            if awaited not in unfinished:
                with suppress(RuntimeError):  # the loop has closed
                    future.get_loop().call_soon_threadsafe(_wake, future)
        if waiting and all(check is not jobs.unfinished_among for check, _ in waiting.values()):
            time.sleep(_COMPARISON_PAUSE_SECONDS)


def _wake(future: asyncio.Future[None]) -> None:
    if not future.done():
        future.set_result(None)
