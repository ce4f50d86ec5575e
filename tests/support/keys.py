"""Keys made straight in a service's database, which is quicker than starting `kume keys`."""

from contextlib import contextmanager

from kume.store import keys
from kume.store.database import Database
from kume.store.settings import StoreSettings


@contextmanager
def database_of(service):
    database = Database(
        StoreSettings(data_dir=service.folder / "data", database_url=service.env.get("KUME_DATABASE_URL"))
    )
    try:
        yield database
    finally:
        database.engine.dispose()


def new_key(service, name):
    with database_of(service) as database:
        return keys.create(database, name)
