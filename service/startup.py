"""Makes the database ready for use."""

from kume.service.datasets.built_in import add_built_in_datasets
from kume.store.database import UNAVAILABLE, Database
from kume.store.schema import migrate
from kume.store.urls import printable


def prepared_database() -> Database:
    database = Database()
    try:
        migrate(database)
        add_built_in_datasets(database)
    except UNAVAILABLE as error:
        cause = getattr(error, "orig", error)
        raise SystemExit(f"kume cannot use the database {printable(database.engine.url)}: {cause}") from None
    return database
