"""Talks to a service, and starts the embedded one if there is none."""

import json
import os
import shutil
import signal
import socket
import sys
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from kume.workers.processes import start_child

_USUAL_URL = "http://127.0.0.1:8000"
_BAR_WIDTH = 30


class Connection:
    def __init__(self, url: str) -> None:
        self._url, key = url.rstrip("/"), os.environ.get("KUME_API_KEY")
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}
        is_local = self._url.startswith(("http://127.", "http://localhost"))
        self._opener = urllib.request.build_opener(*[urllib.request.ProxyHandler({})] * is_local)

    def is_up(self) -> bool:
        with suppress(OSError, ValueError):
            return "workers" in json.load(self._opener.open(f"{self._url}/health", timeout=2))
        return False

    def call(self, path: str, body: Any = None) -> Any:
        return json.load(self._open(path, None if body is None else json.dumps(body).encode()))

    def upload(self, file: Path, options: list[tuple[str, str]]) -> Any:
        with file.open("rb") as content:
            return json.load(self._open(f"/datasets?{urlencode([('name', file.name), *options])}", content))

    def download(self, path: str, target: Path) -> None:
        response = self._open(path, None)
        with target.open("wb") as file:
            shutil.copyfileobj(response, file)

    def finish(self, kind: str, request: dict[str, Any]) -> str:
        """Starts a job or a comparison, shows its progress, and gives its path once it has succeeded."""
        work = self.call(f"/{kind}", request)
        path = f"/{kind}/{work['id']}"
        try:
            while work["status"] in ("queued", "running"):
                _show_progress(work)
                work = self.call(f"{path}?wait=0.3")
        except KeyboardInterrupt:
            self.call(f"{path}/cancel", {})
            raise
        finally:
            _show_progress(None)
        if work["status"] != "succeeded":
            errors = (
                [work["error"]] if "error" in work else [run["error"] for run in self.call(f"{path}/result")["runs"]]
            )
            raise SystemExit(f"kume: {next((error['detail'] for error in errors if error), 'it was cancelled')}")
        return path

    def _open(self, path: str, body: Any) -> Any:
        try:
            return self._opener.open(urllib.request.Request(self._url + path, body, self._headers))
        except urllib.error.HTTPError as error:
            is_problem = error.headers.get_content_type() == "application/problem+json"
            raise SystemExit(f"kume: {json.load(error)['detail'] if is_problem else error}") from None
        except (OSError, ValueError) as error:
            raise SystemExit(f"kume: cannot reach {self._url}: {getattr(error, 'reason', error)}") from None


@contextmanager
def connected(url: str | None) -> Iterator[Connection]:
    if url or Connection(_USUAL_URL).is_up():
        yield Connection(url or _USUAL_URL)
        return
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    server, connection = (
        start_child(f"{__name__}:_serve_quietly", signal.SIGTERM, port),
        Connection(f"http://127.0.0.1:{port}"),
    )
    try:
        while not connection.is_up():
            if not server.is_alive():
                raise SystemExit("kume: the embedded service could not start; `kume serve` will say why")
            time.sleep(0.05)
        yield connection
    finally:
        server.terminate()
        server.join()


def _serve_quietly(port: int) -> None:
    from kume.cli import serve

    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), sys.stderr.fileno())
    serve(port=port)


def _show_progress(work: dict[str, Any] | None) -> None:
    if sys.stderr.isatty():
        line = ""
        if work:
            done = round(_BAR_WIDTH * work["progress"])
            doing = work.get("notice") or ("compiling, only this once" if work.get("compiling") else work["status"])
            line = f"[{'#' * done:{_BAR_WIDTH}}] {work['progress']:4.0%} {doing}"
        print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)
