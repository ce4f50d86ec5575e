"""`kume keys`."""

from collections.abc import Callable

import typer

lazy from kume.service.startup import prepared_database
lazy from kume.service.views import timestamp
lazy from kume.store import keys
lazy from kume.store.problem import Problem

app = typer.Typer(help="Manage API keys. Once one exists, every request needs one.", no_args_is_help=True)


@app.command()
def create(name: str) -> None:
    """Print a new key. The first takes over everything stored so far."""
    print(_in_database(keys.create, name))


@app.command()
def rotate(name: str) -> None:
    """Print a new secret for a key, which keeps its data."""
    print(_in_database(keys.rotate, name))


@app.command()
def revoke(name: str) -> None:
    """Stop a key from working. Its data stays, out of reach."""
    _in_database(keys.revoke, name)


@app.command("list")
def list_keys() -> None:
    """Show each key's name and dates."""
    for key in _in_database(keys.all_keys):
        state = f"revoked {timestamp(key.revoked_at)}" if key.revoked_at else "active"
        print(key.name, timestamp(key.created_at), state, sep="\t")


def _in_database[Answer](action: Callable[..., Answer], *arguments: str) -> Answer:
    try:
        return action(prepared_database(), *arguments)
    except Problem as problem:
        raise SystemExit(problem.detail) from None
