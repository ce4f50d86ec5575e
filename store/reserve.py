"""SQLite needs free space in order to delete, so some is held back in a file, and let go when the disk fills."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

_RESERVE_BYTES = 32 << 20
_MARGIN_BYTES = 16 << 20  # for the transactions that are under way


def has_room(database_file: Path) -> bool:
    """Whether more may be stored. Holds the reserve while that is so, and lets it go while not."""
    reserve, held = Path(f"{database_file}.reserve"), 0
    with suppress(FileNotFoundError):
        held = reserve.stat().st_size
    if shutil.disk_usage(reserve.parent).free + held < _RESERVE_BYTES + _MARGIN_BYTES:
        reserve.unlink(missing_ok=True)
        return False
    if held < _RESERVE_BYTES:
        with suppress(OSError), reserve.open("ab") as file:  # a later call tries again
            if hasattr(os, "posix_fallocate"):
                os.posix_fallocate(file.fileno(), 0, _RESERVE_BYTES)
            else:
                file.write(bytes(_RESERVE_BYTES - held))
    return True
