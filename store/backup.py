"""Copies the database as it was at one moment, while the service runs. The file appears whole, or not at all."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from psycopg.conninfo import make_conninfo
from sqlalchemy import inspect
from sqlalchemy.exc import SQLAlchemyError

from kume.store.database import Database
from kume.store.models import jobs

_SECRETS_WITH_NO_VARIABLE = {"sslpassword", "oauth_client_secret", "scram_client_key", "scram_server_key"}


class BackupFailed(Exception):
    """Its text is for the operator."""


def back_up(database: Database, file: Path) -> None:
    """An older file of that name stays until the new one is safely on disk."""
    try:
        file = file.resolve()
        _check_source(database)
        _check_target(database, file)
        with TemporaryDirectory(prefix=".kume-backup-", dir=file.parent) as folder:
            draft = Path(folder, "draft")
            draft.touch(0o600)  # it holds every user's data
            (_copy_sqlite if database.file else _dump_postgresql)(database, draft)
            _flush(draft)
            draft.replace(file)
        _flush(file.parent)
    except OSError as error:
        raise BackupFailed(f"cannot write {file}: {error.strerror}") from None
    except (SQLAlchemyError, sqlite3.Error) as error:
        raise BackupFailed(str(getattr(error, "orig", error))) from None


def _check_source(database: Database) -> None:
    """A backup of the wrong, empty database would be found out only when it was needed."""
    if (database.file and not database.file.exists()) or not inspect(database.engine).has_table(jobs.name):
        place = database.file or f"the database {database.engine.url.database}"
        raise BackupFailed(
            f"{place} holds nothing of kume's; set KUME_DATA_DIR or KUME_DATABASE_URL as for the service"
        )


def _check_target(database: Database, file: Path) -> None:
    if file.exists() and not file.is_file():
        raise BackupFailed(f"{file} is a folder or a device; name a file")
    live = [Path(f"{database.file.resolve()}{end}") for end in ("", "-wal", "-shm")] if database.file else []
    if file in live or Path(f"{file}-wal").exists():
        raise BackupFailed(f"{file} belongs to a database that is in use; name another file")


def _copy_sqlite(database: Database, draft: Path) -> None:
    with database.read() as connection, closing(sqlite3.connect(draft)) as copy:
        # One step reads one snapshot, and holds up no writer. A copy in several starts again after every write.
        connection.connection.backup(copy, pages=-1)


def _dump_postgresql(database: Database, draft: Path) -> None:
    if not (program := shutil.which("pg_dump")):
        raise BackupFailed("pg_dump is not on the PATH; install PostgreSQL's client programs, as new as the server")
    url = database.engine.url
    _, given = database.engine.dialect.create_connect_args(url)
    options = {"connect_timeout": "10"} | {name: str(value) for name, value in given.items() if name != "context"}
    # Every user of the machine can read a command line.
    password = {"PGPASSWORD": options.pop("password")} if "password" in options else {}
    if secrets := options.keys() & _SECRETS_WITH_NO_VARIABLE:
        raise BackupFailed(f"pg_dump would show {min(secrets)} to others; move it from the URL to ~/.pg_service.conf")
    command = [program, "--format=custom", "--no-password", f"--file={draft}", f"--dbname={make_conninfo(**options)}"]
    dump = subprocess.run(command, env=os.environ | password, capture_output=True, text=True, errors="replace")
    if dump.returncode:
        raise BackupFailed(dump.stderr.strip() or f"pg_dump ended with code {dump.returncode}")


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
