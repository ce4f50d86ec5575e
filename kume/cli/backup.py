"""`kume backup`."""

import signal
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument

lazy from kume.store.backup import BackupFailed, back_up
lazy from kume.store.database import Database


def backup(file: Annotated[Path, Argument(help="The file to write, or to replace.")]) -> None:
    """Copy the whole database to a file, while the service runs."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that the draft is removed
    try:
        back_up(Database(), file)
    except BackupFailed as error:
        raise SystemExit(f"No backup was made: {error}") from None
