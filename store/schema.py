"""Brings a database to the current schema. Several processes may try at once."""

from importlib.resources import files

from alembic import command
from alembic.config import Config
from filelock import FileLock

from kume.store.database import Database

_LOCK_KEY = 0x6B756D65


def migrate(database: Database) -> None:
    if database.file:
        # Both settings are kept in the file, and cannot be made inside a transaction.
        with FileLock(f"{database.file}.lock"), database.read() as connection:
            if connection.exec_driver_sql("PRAGMA journal_mode").scalar() != "wal":
                connection.exec_driver_sql("PRAGMA auto_vacuum=FULL")  # deleting then gives space back to the disk
                connection.exec_driver_sql("PRAGMA journal_mode=WAL").all()
    config = Config()
    config.set_main_option("script_location", str(files("kume.migrations")).replace("%", "%%"))
    with database.write() as connection:
        if not database.file:
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_LOCK_KEY})").all()
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
