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
    def tell(action):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                action(process)

    tell(psutil.Process.suspend)
    try:
        yield
    finally:
        tell(psutil.Process.resume)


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
