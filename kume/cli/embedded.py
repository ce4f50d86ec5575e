"""Finds the service for a command, and starts the embedded one if there is none."""

import os
import signal
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from kume.cli.serving import serve
from kume.workers.processes import start_child
lazy from kume.algorithms.specs.errors import InvalidInput
lazy from kume.client import ServiceError, connection
lazy from kume.display import ProgressBar


@contextmanager
def service_url(named: str | None) -> Iterator[str]:
    if named or _is_up(connection.USUAL_URL):
        yield named or connection.USUAL_URL
        return
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    server, url = start_child(f"{__name__}:_serve_quietly", signal.SIGTERM, port), f"http://127.0.0.1:{port}"
    try:
        with ProgressBar("starting a service for this call") as bar:
            while not _is_up(url):
                if not server.is_alive():
                    raise ServiceError("the embedded service could not start; `kume serve` will say why")
                bar.show(0)
                time.sleep(0.1)
        yield url
    finally:
        server.terminate()
        server.join()


def _is_up(url: str) -> bool:
    with closing(connection.Connection(url, None, 0)) as service, suppress(InvalidInput, ServiceError, TypeError):
        return "workers" in service.json("GET", "/health", is_brief=True)
    return False


def _serve_quietly(port: int) -> None:
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), sys.stderr.fileno())
    serve(port=port)
