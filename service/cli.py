"""The `kume` command. Each command imports what it needs, so that `--help` is quick."""

from typing import Annotated

import typer

app = typer.Typer(
    help="Clustering jobs over HTTP, with their flops, time and memory.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on.")]


@app.command()
def serve(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Migrate, then run the API and a worker."""
    from service.supervisor import supervised_worker

    with supervised_worker():
        api(host, port)


@app.command()
def api(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Migrate, then run the API alone."""
    from service.server import run_api

    run_api(host, port)


@app.command()
def worker() -> None:
    """Run a worker alone."""
    from workers.worker import run_worker

    run_worker()


@app.command()
def migrate() -> None:
    """Bring the database to the current schema, and add the built-in datasets."""
    from service.startup import prepared_database

    prepared_database()
