import os
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

from kume.service.datasets.built_in import add_built_in_datasets
from kume.store import bundles, jobs, transitions
from kume.store.database import Database, DiskFull, check_writable
from kume.store.schema import migrate
from kume.store.settings import StoreSettings
from tests.store.test_transitions import enqueue


def test_an_old_sqlite_is_named_at_the_start(monkeypatch, tmp_path):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(SystemExit, match=r"SQLite 3\.35 or later"):
        Database(StoreSettings(data_dir=tmp_path, database_url=None))


@pytest.mark.parametrize("stack", ["servers"], indirect=True)
def test_a_slow_statement_is_not_taken_for_a_frozen_server(empty_database):
    with empty_database.read() as connection:
        assert connection.exec_driver_sql("SELECT 1 FROM pg_sleep(2.5)").scalar() == 1
        assert connection.connection.driver_connection.is_direct


def test_deleting_frees_a_full_disk(tmp_path):
    """On a small disk in memory, which only the child process sees."""
    mounting = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=140m tmpfs "$0" && exec "$@"', tmp_path]
    if not shutil.which("unshare") or subprocess.run([*mounting, "true"], capture_output=True).returncode:
        pytest.skip("this user may not mount a file system")
    subprocess.run([*mounting, sys.executable, "-m", __name__, tmp_path], check=True, cwd=Path(__file__).parents[2])


def fill_and_free(folder):
    def store(database, megabytes):
        batch, job = enqueue(database)
        files = {"file": [os.urandom(megabytes << 20)]}
        transitions.succeed(database, transitions.claim(database, batch, 60)[0], job, {"summary": {}}, files)
        return job

    settings = StoreSettings(data_dir=folder, database_url=None)
    database = Database(settings)
    migrate(database)
    add_built_in_datasets(database)
    first, second = store(database, 55), store(database, 10)
    with pytest.raises(DiskFull), bundles.writing(database, {"file": [bytes(100 << 20)]}):
        pass
    with database.read() as connection:
        check_writable(connection)  # what was refused has been deleted
    database.engine.dispose()
    (folder / "another program's").write_bytes(bytes(shutil.disk_usage(folder).free))

    database = Database(settings)
    migrate(database)
    with pytest.raises(DiskFull), database.read() as connection:
        check_writable(connection)
    jobs.remove(database, first)
    store(database, 1)
    assert len(bundles.read(database, jobs.get(database, second, True).bundle_id, ["file"])["file"]) == 10 << 20


if __name__ == "__main__":
    fill_and_free(Path(sys.argv[1]))
