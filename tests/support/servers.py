"""Real PostgreSQL and Redis servers, on free loopback ports."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import psycopg
import redis


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(condition, seconds=60, ignoring=()):
    """Gives the condition's first true value."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if value := condition():
                return value
        except ignoring:
            if time.monotonic() > deadline:
                raise
        assert time.monotonic() < deadline, f"not true after {seconds} s"
        time.sleep(0.02)


@contextmanager
def frozen(processes):
    stopped = []
    try:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.suspend()
                stopped.append(process)
        yield
    finally:
        for process in stopped:
            with suppress(psutil.NoSuchProcess):
                process.resume()


def pgbouncer_program():
    return shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")


def postgres_program(name):
    return shutil.which(name) or max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=None)


def servers_installed():
    return bool(postgres_program("initdb") and shutil.which("redis-server"))


class Postgres:
    def __init__(self):
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="kume-postgres-"))
        self._as_owner = {"cwd": self.folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            shutil.chown(self.folder, "postgres")
            self._as_owner["user"] = "postgres"
        command = [
            postgres_program("initdb"),
            "-D",
            self.folder,
            "-U",
            "kume",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-sync",
        ]
        subprocess.run(command, check=True, **self._as_owner)
        self.start()

    def url(self, database):
        return f"postgresql://kume@127.0.0.1:{self.port}/{database}"

    def start(self):
        options = ["-D", self.folder, "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        self.process = subprocess.Popen([postgres_program("postgres"), *options], **self._as_owner)
        eventually(lambda: psycopg.connect(self.url("postgres")), ignoring=psycopg.OperationalError).close()

    def stop(self):
        """As in a crash: the next start recovers from the log."""
        self.process.send_signal(3)
        self.process.wait()

    def require_password(self, password):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(psycopg.sql.SQL("ALTER ROLE kume PASSWORD {}").format(password))
            (self.folder / "pg_hba.conf").write_text("host all all 127.0.0.1/32 scram-sha-256\n")
            connection.execute("SELECT pg_reload_conf()")

        def is_required():
            try:
                psycopg.connect(self.url("postgres")).close()
            except psycopg.OperationalError:
                return True

        eventually(is_required)

    def processes(self):
        """The parent is first, so that once frozen it starts no others."""
        parent = psutil.Process(self.process.pid)
        yield parent
        yield from parent.children()

    @contextmanager
    def read_only(self):
        """As in a failover."""
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:

            def switch(value):
                connection.execute(f"ALTER SYSTEM SET default_transaction_read_only = {value}")
                connection.execute("SELECT pg_reload_conf()")
                eventually(lambda: connection.execute("SHOW transaction_read_only").fetchone() == (value,))

            switch("on")
            try:
                yield
            finally:
                switch("off")

    @contextmanager
    def behind_pgbouncer(self, database):
        """Gives the URL of a pooler in transaction mode."""
        port, settings = free_port(), self.folder / "pgbouncer.ini"
        settings.write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.port} user=kume\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\nserver_round_robin = 1\n"
        )
        url = f"postgresql://kume@127.0.0.1:{port}/{database}"
        with subprocess.Popen([pgbouncer_program(), settings], **self._as_owner) as process:
            try:
                eventually(lambda: psycopg.connect(url), ignoring=psycopg.OperationalError).close()
                yield url
            finally:
                process.kill()

    def new_database(self, name=None):
        name = name or f"kume_{uuid.uuid4().hex}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)


class Redis:
    def __init__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.start()

    def start(self):
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        with redis.Redis.from_url(self.url) as client:
            eventually(client.ping, ignoring=redis.ConnectionError)

    def close(self):
        self.process.kill()
        self.process.wait()
