"""A kombu transport on a SQLite file, so that one machine needs no broker server.

Messages may be lost in a crash: they only wake the workers, and the job rows are the truth.
"""

import sqlite3
import threading
from queue import Empty
from typing import Any

from filelock import FileLock
from kombu.transport import virtual
from kombu.utils.json import dumps, loads


class Channel(virtual.Channel):
    do_restore = False  # a stopping worker hands its batches back itself

    def __init__(self, connection: Any, **options: Any) -> None:
        super().__init__(connection, **options)
        path = connection.client.transport_options["path"]
        self._turn = threading.Lock()
        self._file = sqlite3.connect(path, timeout=5, isolation_level=None, check_same_thread=False)
        with FileLock(f"{path}.lock"):  # changing the journal mode does not wait for other connections
            self._run("PRAGMA journal_mode=WAL")
            self._run("PRAGMA synchronous=NORMAL")
            self._run("CREATE TABLE IF NOT EXISTS messages (id INTEGER PRIMARY KEY, queue TEXT, body TEXT)")
            self._run("CREATE INDEX IF NOT EXISTS by_queue ON messages (queue, id)")

    def _run(self, statement: str, *values: Any) -> list[Any]:
        with self._turn:
            return self._file.execute(statement, values).fetchall()

    def _put(self, queue: str, message: Any, **_: Any) -> None:
        self._run("INSERT INTO messages (queue, body) VALUES (?, ?)", queue, dumps(message))

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        oldest = "SELECT id FROM messages WHERE queue = ? ORDER BY id LIMIT 1"
        # Looking first keeps an idle worker from taking the write lock on every poll.
        if self._run(oldest, queue):
            for (body,) in self._run(f"DELETE FROM messages WHERE id = ({oldest}) RETURNING body", queue):
                return loads(body)
        raise Empty

    def _size(self, queue: str) -> int:
        return int(self._run("SELECT count(*) FROM messages WHERE queue = ?", queue)[0][0])

    def _purge(self, queue: str) -> int:
        return len(self._run("DELETE FROM messages WHERE queue = ? RETURNING id", queue))

    def close(self) -> None:
        super().close()
        with self._turn:
            self._file.close()


class Transport(virtual.Transport):
    Channel = Channel
    polling_interval = 0.005
    driver_type = driver_name = "sqlite"
    connection_errors = (*virtual.Transport.connection_errors, sqlite3.OperationalError)

    def drain_events(self, connection: Any, timeout: float | None = None) -> None:
        # Celery looks for a request to stop only between these calls.
        super().drain_events(connection, min(timeout or 0.1, 0.1))
