import os
import resource
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count
from urllib.parse import quote

import psycopg
import pytest

from kume.store.backup import BackupFailed, back_up
from kume.store.database import Database
from kume.store.schema import migrate
from kume.store.settings import StoreSettings
from tests.conftest import need
from tests.support.servers import Postgres, eventually, postgres_program, servers_installed
from tests.support.service import Service


def answers(service, job_id):
    paths = ("result", "arrays/labels")
    return [service.http.get(f"/jobs/{job_id}/{path}").raise_for_status().json() for path in paths]


def test_a_backup_taken_under_load_restores_every_job_that_had_finished(idle, tmp_path):
    idle.configure(worker_slots=1)
    idle.start()
    finished, enough, file = [], threading.Event(), tmp_path / "backup"

    def keep_busy():
        for seed in count():
            if enough.is_set():
                return
            finished.append(idle.result(algorithm="kmeans", params={"k": 3}, dataset="iris", seed=seed)["job_id"])

    with ThreadPoolExecutor() as pool:
        load = pool.submit(keep_busy)
        try:
            eventually(lambda: len(finished) >= 5 or load.done(), seconds=200)
            before = list(finished)
            backup = idle.command("backup", file, timeout=60)
        finally:
            enough.set()
        load.result()
    assert backup.returncode == 0, backup.stderr
    assert len(finished) > len(before) and file.stat().st_mode & 0o077 == 0
    expected = [answers(idle, job_id) for job_id in before]
    idle.stop()

    if idle.postgres:
        restored = idle.postgres.new_database()
        options = ["--no-owner", "--single-transaction", "--dbname", restored]
        subprocess.run([postgres_program("pg_restore"), *options, file], check=True)
        idle.configure(database_url=restored)
    else:
        (tmp_path / "restored").mkdir()
        shutil.copy(file, tmp_path / "restored/kume.db")
        idle.configure(data_dir=tmp_path / "restored")
    idle.start("api")
    assert [answers(idle, job_id) for job_id in before] == expected


def test_a_backup_that_fails_leaves_the_last_one_and_nothing_else(tmp_path):
    migrate(Database(StoreSettings(data_dir=tmp_path / "data", database_url=None)))
    (folder := tmp_path / "backups").mkdir()
    (file := folder / "kume.db").write_text("the last one")
    room = (40_000, 40_000)
    failed = Service(tmp_path).command(
        "backup", file, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, room)
    )
    assert failed.returncode == 1 and failed.stderr.startswith("No backup was made")
    assert list(folder.iterdir()) == [file] and file.read_text() == "the last one"


def test_a_mistaken_source_or_target_is_refused(tmp_path):
    database = Database(StoreSettings(data_dir=tmp_path, database_url=None))
    with pytest.raises(BackupFailed, match="KUME_DATA_DIR"):
        back_up(database, tmp_path / "copy")
    migrate(database)
    for name, cause in {"kume.db": "in use", "kume.db-wal": "in use", ".": "folder", "no/copy": "No such"}.items():
        with pytest.raises(BackupFailed, match=cause):
            back_up(database, tmp_path / name)


def test_the_password_reaches_postgresql_and_no_command_line_or_message(tmp_path, monkeypatch):
    need(servers_installed(), "PostgreSQL and Redis are")
    spy, password = tmp_path / "pg_dump", "hush@ :/%hush"
    spy.write_text(f'#!/bin/sh\necho "$@" >> "{tmp_path}/arguments"\nexec {postgres_program("pg_dump")} "$@"\n')
    spy.chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    with closing(Postgres()) as server:
        url = server.new_database()
        with psycopg.connect(url) as connection:
            connection.execute(f"ALTER ROLE kume PASSWORD '{password}'")
        (server.folder / "pg_hba.conf").write_text("host postgres all all trust\nhost all all all scram-sha-256\n")
        server.stop()
        server.start()
        for each in (url.replace("@", f":{quote(password, '')}@"), f"{url}?password={quote(password, '')}"):
            migrate(database := Database(StoreSettings(database_url=each)))
            back_up(database, tmp_path / "dump")
        with pytest.raises(BackupFailed, match="authentication failed") as failure:
            back_up(Database(StoreSettings(database_url=url.replace("@", ":hushed@"))), tmp_path / "dump")
    arguments = (tmp_path / "arguments").read_text()
    assert arguments.count("--dbname") == 2 and "hush" not in arguments + str(failure.value)
    assert (tmp_path / "dump").read_bytes().startswith(b"PGDMP")
