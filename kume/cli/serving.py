"""The commands that run a service, or prepare for one."""

from typing import Annotated

from typer import Option

lazy from kume.algorithms.precompile import precompile as compile_everything
lazy from kume.service.server import run_api
lazy from kume.service.startup import prepared_database
lazy from kume.service.supervisor import supervised_worker
lazy from kume.workers.worker import run_worker

Host = Annotated[str, Option(help="The address to listen on.")]
Port = Annotated[int, Option(min=0, max=65535, help="The port to listen on.")]


def serve(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Migrate, then run the API and a worker."""
    with supervised_worker():
        api(host, port)


def api(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Migrate, then run the API alone."""
    run_api(host, port)


def worker() -> None:
    """Run a worker alone."""
    run_worker()


def migrate() -> None:
    """Bring the database to the current schema, and add the built-in datasets."""
    prepared_database()


def precompile() -> None:
    """Compile every algorithm now, so that no job has to."""
    compile_everything()
