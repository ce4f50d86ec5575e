"""Connections that give up on a frozen or read-only PostgreSQL, and that work through a pooler such as pgbouncer."""

import time
from collections.abc import Callable
from typing import Any

import psycopg
from psycopg.abc import PQGen

_QUIET_SECONDS = 2  # after which the server is asked whether it is there
_ANSWER_SECONDS = 3
_SHUN_SECONDS = 1
_DEFAULTS: dict[str, Any] = {
    "autocommit": True,
    "connect_timeout": _ANSWER_SECONDS,
    # These notice a host that has vanished, even if another has taken its name.
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
}
# Neither is the statement's fault, and a new connection may reach a server that takes writes.
_OUTAGES = (psycopg.errors.ReadOnlySqlTransaction, psycopg.errors.IdleInTransactionSessionTimeout)


class Silent(psycopg.OperationalError):
    def __init__(self) -> None:
        super().__init__("the server does not answer")


class WatchedConnection(psycopg.Connection[Any]):
    is_direct = True  # false through a pooler, where each transaction may get another session
    quiet_seconds: float = _ANSWER_SECONDS
    is_worth_waiting: Callable[[], bool] = staticmethod(lambda: False)

    def wait[T](self, gen: PQGen[T], *arguments: Any, **options: Any) -> T:
        if "timeout" in options:  # waiting for a notification, when silence is normal
            return super().wait(gen, *arguments, **options)
        try:
            return super().wait(self._watching(gen), *arguments, **options)
        except (Silent, *_OUTAGES) as error:
            self.pgconn.finish()
            raise psycopg.OperationalError(str(error)) from error

    def _watching[T](self, steps: PQGen[T]) -> PQGen[T]:
        heard = time.monotonic()
        try:
            wanted = next(steps)
            while True:
                if ready := (yield wanted):
                    heard = time.monotonic()
                elif time.monotonic() - heard > self.quiet_seconds:
                    if not self.is_worth_waiting():
                        raise Silent
                    heard = time.monotonic()
                wanted = steps.send(ready)
        except StopIteration as end:
            result: T = end.value
            return result


class Server:
    """A statement may take as long as it needs, while the server still answers a new connection."""

    def __init__(self) -> None:
        self._shunned_until = 0.0

    def connect(self, cparams: dict[str, Any], **_: Any) -> WatchedConnection:
        """For SQLAlchemy's `do_connect` event."""
        connection = self._open(cparams)
        connection.quiet_seconds, connection.is_worth_waiting = _QUIET_SECONDS, lambda: self._answers(cparams)
        if not connection.is_direct:
            connection.prepare_threshold = None
        return connection

    def _open(self, options: dict[str, Any]) -> WatchedConnection:
        if time.monotonic() < self._shunned_until:  # or a queue of requests would each wait in turn
            raise Silent
        try:
            connection = WatchedConnection.connect(**_DEFAULTS | options)
            # A pooler makes up the process id that it greets a client with.
            session = connection.execute("SELECT pg_backend_pid()").fetchone()
        except psycopg.OperationalError as error:
            if isinstance(error, psycopg.errors.ConnectionTimeout) or isinstance(error.__cause__, Silent):
                self._shunned_until = time.monotonic() + _SHUN_SECONDS
                raise Silent from error
            raise
        connection.is_direct = session == (connection.info.backend_pid,)
        return connection

    def _answers(self, options: dict[str, Any]) -> bool:
        try:
            self._open(options).close()
        except psycopg.OperationalError as error:
            return not isinstance(error, Silent)  # a refusal, as of one client too many, is an answer
        return True
