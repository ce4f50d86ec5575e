from contextlib import closing

import pytest

from kume.service.datasets.built_in import add_built_in_datasets
from kume.store.database import Database
from kume.store.schema import migrate
from kume.store.settings import StoreSettings
from tests.support.servers import Postgres


@pytest.fixture(scope="session")
def postgres(stack):
    if stack == "embedded":
        yield None
        return
    with closing(Postgres()) as server:
        yield server


@pytest.fixture
def empty_database(postgres, tmp_path):
    database = Database(StoreSettings(data_dir=tmp_path, database_url=postgres and postgres.new_database()))
    yield database
    database.engine.dispose()


@pytest.fixture
def database(empty_database):
    migrate(empty_database)
    add_built_in_datasets(empty_database)
    return empty_database
