"""Tells a process, within about a millisecond, that some job may have ended."""

import time
from typing import Any, cast

from sqlalchemy import Connection

from kume.store.database import Database

_CHANNEL = "kume_jobs"
_POLL_SECONDS = 0.001
_POOLER_SECONDS = 0.02  # a pooler passes on no notifications, so the caller looks this often


def announce(connection: Connection) -> None:
    """Takes effect when the transaction commits. SQLite needs nothing: any commit changes its data version."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"NOTIFY {_CHANNEL}")


class Listener:
    """Holds a connection of its own. After any error, close it and make another."""

    def __init__(self, database: Database) -> None:
        self._pooled = database.engine.raw_connection()
        self._connection = cast(Any, self._pooled.driver_connection)
        self._pooled.detach()
        self._polls = database.file is not None
        self._version: Any = None
        self._listens = not self._polls and self._connection.is_direct
        if self._listens:
            self._connection.execute(f"LISTEN {_CHANNEL}")

    def wait(self, seconds: float) -> None:
        """Returns once something has changed since the last call, or after that long."""
        if self._listens:
            list(self._connection.notifies(timeout=seconds, stop_after=1))
            return
        if not self._polls:
            time.sleep(min(seconds, _POOLER_SECONDS))
            return
        seen, started = self._version, time.monotonic()
        while (waited := time.monotonic() - started) < seconds:
            self._version = self._connection.execute("PRAGMA data_version").fetchone()
            if self._version != seen:
                return
            time.sleep(max(_POLL_SECONDS, waited / 50))

    def close(self) -> None:
        self._pooled.close()
