"""Brings a database to the current schema. Several processes may try at once."""

from importlib.resources import files

from alembic import command
from alembic.config import Config

from kume.store.database import Database

_LOCK_KEY = 0x6B756D65


def migrate(database: Database) -> None:
    config = Config()
    config.set_main_option("script_location", str(files("kume.migrations")).replace("%", "%%"))
    with database.write() as connection:
        if not database.file:
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_LOCK_KEY})").all()
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
