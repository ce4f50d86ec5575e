"""The `kume` command. Its modules import lazily, so that `--help` is quick."""

import typer

from kume.cli import backup, clustering, keys, serving

app = typer.Typer(
    help="Clustering jobs over HTTP, with their flops, time and memory.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for command in (
    clustering.run,
    clustering.compare,
    serving.serve,
    serving.api,
    serving.worker,
    serving.migrate,
    serving.precompile,
    backup.backup,
):
    app.command()(command)
app.add_typer(keys.app, name="keys")
