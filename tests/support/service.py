"""Runs kume's own commands as real processes, for the tests and the benchmarks."""

import os
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import httpx
import psutil

from tests.support.servers import Postgres, Redis, eventually, free_port

KUME = Path(sys.executable).with_name("kume")
STACKS = ["embedded", "servers"]


class Service:
    def __init__(self, folder, **settings):
        self.folder, self.port, self.processes = Path(folder), free_port(), []
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx.Client(base_url=self.url, timeout=330, trust_env=False)
        self.postgres = self.redis = None
        self.env = {
            name: value for name, value in os.environ.items() if not name.startswith("KUME_") or "CACHE" in name
        }
        self.configure(data_dir=self.folder / "data", **settings)

    def configure(self, **settings):
        self.env |= {f"KUME_{name.upper()}": str(value) for name, value in settings.items()}

    def spawn(self, *command):
        with (self.folder / "log").open("a") as log:
            process = psutil.Popen(command, env=self.env, cwd=self.folder, stdout=log, stderr=log)
        self.processes.append(process)
        return process

    def start(self, command="serve", program=KUME):
        if command == "worker":
            return self.spawn(program, "worker")
        process = self.spawn(program, command, "--port", str(self.port))
        self.until_healthy(process)
        return process

    def until_healthy(self, process):
        def healthy():
            assert process.poll() is None, self.log()
            return self.http.get("/health").status_code == 200

        eventually(healthy, ignoring=httpx.TransportError)

    def command(self, *arguments, **options):
        return subprocess.run(
            [KUME, *arguments], env=self.env, cwd=self.folder, capture_output=True, text=True, **options
        )

    def log(self):
        return (self.folder / "log").read_text()

    def stop(self):
        running = [process for process in self.processes if process.poll() is None]
        family = [child for process in running for child in process.children(recursive=True)]
        for process in running:
            process.terminate()
        for survivor in [*psutil.wait_procs(running, timeout=15)[1], *family]:
            with suppress(psutil.NoSuchProcess):
                survivor.kill()
        self.processes.clear()

    def submit(self, wait=0, **request):
        response = self.http.post("/jobs", json=request, params={"wait": wait})
        assert response.status_code in (201, 202), response.text
        return response.json()

    def result(self, **request):
        job = self.submit(wait=200, **request)
        assert job["status"] == "succeeded", (job, self.log())
        return job["result"]

    def compare(self, **request):
        response = self.http.post("/comparisons?wait=300", json=request)
        assert response.status_code == 201, (response.text, self.log())
        return response.json()["result"]

    def job(self, job_id, wait=0):
        return self.http.get(f"/jobs/{job_id}", params={"wait": wait}).raise_for_status().json()

    def upload(self, content, **options):
        response = self.http.post("/datasets", content=content, params=options)
        assert response.status_code == 201, response.text
        return response.json()


@contextmanager
def service_on(stack, folder, **settings):
    """A service with its database and broker ready, and none of its own processes started."""
    with ExitStack() as cleanup:
        service = Service(folder, **settings)
        if stack == "servers":
            service.postgres = cleanup.enter_context(closing(Postgres()))
            service.redis = cleanup.enter_context(closing(Redis()))
            service.configure(database_url=service.postgres.new_database(), broker_url=service.redis.url)
        cleanup.callback(service.http.close)
        cleanup.callback(service.stop)
        yield service


def alive(processes):
    def running(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return [process for process in processes if running(process)]


def runners(parent):
    """A worker's runners, or a server's worker."""

    def is_spawned(child):
        with suppress(psutil.Error):
            return "spawn_main" in " ".join(child.cmdline())

    return list(filter(is_spawned, parent.children()))
