"""The `kume` command. Each command imports what it needs, so that `--help` is quick."""

from typing import Annotated, Any

import typer

from kume.client import commands

app = typer.Typer(
    help="Clustering jobs over HTTP, with their flops, time and memory.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

app.command()(commands.run)
app.command()(commands.compare)

Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on.")]


@app.command()
def serve(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Migrate, then run the API and a worker."""
    from kume.service.supervisor import supervised_worker

    with supervised_worker():
        api(host, port)


@app.command()
def api(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Migrate, then run the API alone."""
    from kume.service.server import run_api

    run_api(host, port)


@app.command()
def worker() -> None:
    """Run a worker alone."""
    from kume.workers.worker import run_worker

    run_worker()


@app.command()
def migrate() -> None:
    """Bring the database to the current schema, and add the built-in datasets."""
    from kume.service.startup import prepared_database

    prepared_database()


@app.command()
def precompile() -> None:
    """Compile every algorithm now, so that no job has to."""
    from kume.algorithms.precompile import precompile

    precompile()


keys_app = typer.Typer(help="Manage API keys. Once one exists, every request needs one.", no_args_is_help=True)
app.add_typer(keys_app, name="keys")


@keys_app.command("create")
def create_key(name: str) -> None:
    """Print a new key. The first takes over everything stored so far."""
    print(_with_keys("create", name))


@keys_app.command("rotate")
def rotate_key(name: str) -> None:
    """Print a new secret for a key, which keeps its data."""
    print(_with_keys("rotate", name))


@keys_app.command("revoke")
def revoke_key(name: str) -> None:
    """Stop a key from working. Its data stays, out of reach."""
    _with_keys("revoke", name)


@keys_app.command("list")
def list_keys() -> None:
    """Show each key's name and dates."""
    from kume.service.views import timestamp

    for key in _with_keys("all_keys"):
        print(
            key.name,
            timestamp(key.created_at),
            f"revoked {timestamp(key.revoked_at)}" if key.revoked_at else "active",
            sep="\t",
        )


def _with_keys(action: str, *arguments: str) -> Any:
    from kume.service.startup import prepared_database
    from kume.store import keys
    from kume.store.problem import Problem

    try:
        return getattr(keys, action)(prepared_database(), *arguments)
    except Problem as problem:
        raise SystemExit(problem.detail) from None
