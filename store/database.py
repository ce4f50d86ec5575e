"""Connections and transactions, on SQLite or PostgreSQL."""

import copy
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import pydantic_core
from filelock import FileLock
from sqlalchemy import URL, Connection, Double, create_engine, event, make_url
from sqlalchemy.exc import InterfaceError, OperationalError, TimeoutError
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from kume.store import reserve
from kume.store.models import NO_KEY
from kume.store.settings import StoreSettings
lazy from kume.store import postgresql

# What is raised when the database is unreachable, busy or full, and may work again later.
UNAVAILABLE = (OperationalError, InterfaceError, TimeoutError)

_WAL_BYTES = 8 << 20
_PATIENCE_SECONDS = 30
# A frozen process must not hold its row locks for ever. A pooler would not keep a setting for the whole session.
_BEGIN_POSTGRESQL = f"BEGIN; SET LOCAL idle_in_transaction_session_timeout = '{_PATIENCE_SECONDS}s'"


class Now(FunctionElement[float]):
    """Seconds since 1970 on the database's clock, which every process shares."""

    type = Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _sqlite_now(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(Now, "postgresql")
def _postgresql_now(*_: Any, **__: Any) -> str:
    return "date_part('epoch', clock_timestamp())"


class Database:
    """Unless it is `of_owner`, it sees every owner's rows."""

    owner: str | None = None

    def __init__(self, settings: StoreSettings | None = None) -> None:
        settings = settings or StoreSettings()
        url = make_url(settings.database_url or URL.create("sqlite", database=str(settings.embedded_file("kume.db"))))
        self.max_attempts = settings.max_attempts
        self.file = Path(url.database or "") if url.get_backend_name() == "sqlite" else None
        if self.file and sqlite3.sqlite_version_info < (3, 35):
            raise SystemExit(
                f"kume needs SQLite 3.35 or later, and this Python has {sqlite3.sqlite_version}; "
                "use a newer Python build, or set KUME_DATABASE_URL to a PostgreSQL database"
            )
        self.engine = create_engine(
            url if self.file else url.set(drivername="postgresql+psycopg"),
            # A read is one statement, and needs no transaction. `write` begins its own.
            isolation_level="AUTOCOMMIT",
            skip_autocommit_rollback=True,
            pool_pre_ping=not self.file,
            pool_size=8,
            max_overflow=8,
            hide_parameters=True,
            json_serializer=lambda value: pydantic_core.to_json(value, inf_nan_mode="null").decode(),
            json_deserializer=pydantic_core.from_json,
            connect_args={"timeout": _PATIENCE_SECONDS} if self.file else {},
        )
        if self.file:
            event.listen(self.engine, "connect", partial(_configure_sqlite, self.file))
        else:
            event.listen(self.engine, "do_connect", postgresql.Server().connect, named=True)
            event.listen(self.engine, "before_cursor_execute", _ask_for_binary, named=True)
        self._one_writer = threading.Lock()

    def of_owner(self, owner: str) -> Database:
        view = copy.copy(self)
        view.owner = owner
        return view

    def read(self) -> Connection:
        return self.engine.connect().execution_options(owner=self.owner)

    @contextmanager
    def write(self) -> Iterator[Connection]:
        if not self.file:
            with self._transaction(_BEGIN_POSTGRESQL) as connection:
                yield connection
            return
        # SQLite makes a waiting writer sleep and retry; a lock lets this process's threads take turns at once.
        with self._one_writer:
            has_room = reserve.has_room(self.file)
            # A plain BEGIN fails, without waiting, if another writer commits between its first read and first write.
            with self._transaction("BEGIN IMMEDIATE") as connection:
                yield connection
            with suppress(OSError, *UNAVAILABLE):  # the commit stands, and a later write will try again
                self._bound_wal(_WAL_BYTES if has_room else 0)  # only a checkpoint gives space back

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        with self.read() as connection:
            connection.exec_driver_sql(begin)
            try:
                yield connection
                connection.exec_driver_sql("COMMIT")
            except BaseException:
                if not connection.invalidated:
                    with suppress(*UNAVAILABLE):  # the error may have ended the transaction already
                        connection.exec_driver_sql("ROLLBACK")
                raise

    def _bound_wal(self, size: int) -> None:
        """Before 3.51.3, a checkpoint can race with a writer on another connection, so writers are held off."""
        if Path(f"{self.file}-wal").stat().st_size > size:
            with self.read() as other, self._transaction("BEGIN IMMEDIATE"):
                other.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").all()


class DiskFull(OperationalError):
    def __init__(self) -> None:
        super().__init__(
            None, None, OSError("the database's disk is full; delete datasets or jobs, or free some space")
        )


def check_disk(connection: Connection) -> None:
    """Comes before storing anything new, so that the last of the disk is left for deleting."""
    if connection.dialect.name == "sqlite" and not reserve.has_room(Path(connection.engine.url.database or "")):
        raise DiskFull


def check_writable(connection: Connection) -> None:
    check_disk(connection)
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("DELETE FROM workers WHERE false")  # a read-only server refuses even this


def owner_of(connection: Connection) -> str:
    """Who the rows that this connection adds will belong to."""
    return connection.get_execution_options().get("owner") or NO_KEY


def may_see(connection: Connection, row: Any) -> bool:
    return connection.get_execution_options().get("owner") in (None, row.owner)


def _configure_sqlite(file: Path, connection: sqlite3.Connection, _: Any) -> None:
    with suppress(OSError):
        reserve.has_room(file)  # even opening takes some space
    with FileLock(f"{file}.lock"):  # changing the journal mode fails if another connection is reading
        if connection.execute("PRAGMA journal_mode").fetchall() != [("wal",)]:
            connection.execute("PRAGMA page_size=16384")  # halves the time to store a table, and slows a commit little
            connection.execute("PRAGMA auto_vacuum=FULL")  # deleting then gives space back to the disk
            connection.execute("PRAGMA journal_mode=WAL").fetchall()
    for pragma in ("synchronous=FULL", "foreign_keys=ON", "wal_autocheckpoint=0", f"journal_size_limit={_WAL_BYTES}"):
        connection.execute(f"PRAGMA {pragma}")


def _ask_for_binary(cursor: Any, context: Any, **_: Any) -> None:
    """Statements marked `binary` read bytes as bytes, and not as twice as much hexadecimal text."""
    if context.execution_options.get("binary"):
        cursor.format = type(cursor.format).BINARY
