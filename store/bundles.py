"""Named files, kept in the database as chunks so that processes share no file system and one backup is whole.

A bundle is written in several short transactions, and becomes complete in the one that also records its owner.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from sqlalchemy import Connection, bindparam, delete, insert, select, tuple_, update

from kume.store.database import UNAVAILABLE, Database, Now
from kume.store.models import bundles, chunks, new_id
from kume.store.problem import Problem

CHUNK_BYTES = 1 << 20
_TRANSACTION_BYTES = 4 * CHUNK_BYTES
_CHUNKS_A_DELETE = 16
_NAMES_A_READ = 500

# A file's contents, in pieces, so that a header and an array need not be copied together.
Pieces = Sequence[bytes | memoryview]

_INSERT_BUNDLE = insert(bundles).values(touched_at=Now())
_INSERT_CHUNKS = insert(chunks)
_CHANGE = update(bundles).where(bundles.c.id == bindparam("bundle_id"), bundles.c.complete)
_HOLD = _CHANGE.values(holders=bundles.c.holders + 1)
_LET_GO = _CHANGE.values(holders=bundles.c.holders - 1, complete=bundles.c.holders > 1, touched_at=0)
_READ_CHUNKS = (
    select(chunks.c.name, chunks.c.position, chunks.c.file_size, chunks.c.data)
    .where(chunks.c.bundle_id == bindparam("bundle_id"), chunks.c.name.in_(bindparam("names", expanding=True)))
    .execution_options(binary=True)
)


class Gone(Problem):
    def __init__(self) -> None:
        super().__init__(404, "it was deleted while in use")


@contextmanager
def writing(database: Database, files: Mapping[str, Pieces]) -> Iterator[tuple[Connection, str]]:
    """Stores the files, and gives the last transaction and the bundle's id, for the caller to record an owner."""
    bundle_id, begun = new_id(), False
    waiting: list[dict[str, Any]] = []

    def flush(connection: Connection, complete: bool) -> None:
        if not begun:
            connection.execute(_INSERT_BUNDLE, {"id": bundle_id, "complete": complete})
        else:
            still_ours = update(bundles).where(bundles.c.id == bundle_id, bundles.c.touched_at > 0)
            if not connection.execute(still_ours.values(complete=complete, touched_at=Now())).rowcount:
                raise Problem(503, "storing took too long and was given up; try again", retry_after=1)
        if waiting:
            connection.execute(_INSERT_CHUNKS, waiting)

    try:
        size = 0
        for chunk in _chunks(bundle_id, files):
            if size >= _TRANSACTION_BYTES:
                with database.write() as connection:
                    flush(connection, False)
                begun, size = True, 0
                waiting.clear()
            waiting.append(chunk)
            size += len(chunk["data"])
        with database.write() as connection:
            flush(connection, True)
            yield connection, bundle_id
    except Exception:
        if begun:
            with suppress(*UNAVAILABLE):  # recovery sweeps up later
                with database.write() as connection:
                    connection.execute(
                        update(bundles).where(bundles.c.id == bundle_id, ~bundles.c.complete).values(touched_at=0)
                    )
                sweep(database)
        raise


def read(database: Database, bundle_id: str, names: Sequence[str]) -> dict[str, bytearray]:
    files: dict[str, bytearray] = {}
    unread = 0
    with database.read() as connection:
        for first in range(0, len(names), _NAMES_A_READ):
            wanted = {"bundle_id": bundle_id, "names": names[first : first + _NAMES_A_READ]}
            for name, position, file_size, data in connection.execute(_READ_CHUNKS, wanted):
                if name not in files:
                    files[name] = bytearray(file_size)
                    unread += file_size
                files[name][position * CHUNK_BYTES : position * CHUNK_BYTES + len(data)] = data
                unread -= len(data)
    if unread or len(files) < len(set(names)):
        raise Gone
    return files


def hold(connection: Connection, bundle_ids: Iterable[str]) -> None:
    """Keeps bundles until they have been discarded once more."""
    for bundle_id in sorted(bundle_ids):
        if not connection.execute(_HOLD, {"bundle_id": bundle_id}).rowcount:
            raise Gone


def discard(connection: Connection, bundle_ids: Iterable[str]) -> None:
    """Lets go of bundles, in the transaction that removes their holders. `sweep` deletes those that nothing holds."""
    if rows := [{"bundle_id": bundle_id} for bundle_id in sorted(bundle_ids)]:  # one order of locks, so no deadlock
        connection.execute(_LET_GO, rows)


def sweep(database: Database, abandoned_after: float = 3600) -> None:
    """Deletes discarded bundles, and those whose writer has been silent for so many seconds, a few chunks at a time."""
    stale = ~bundles.c.complete & (bundles.c.touched_at < Now() - abandoned_after)
    while True:
        with database.read() as connection:
            found = connection.scalars(select(bundles.c.id).where(stale).order_by(bundles.c.id).limit(100)).all()
        if not found:
            return
        key = tuple_(chunks.c.bundle_id, chunks.c.name, chunks.c.position)
        with database.write() as connection:
            taking = update(bundles).where(bundles.c.id.in_(found), stale).values(touched_at=0).returning(bundles.c.id)
            taken = connection.scalars(taking).all()
            some = select(*key.clauses).where(chunks.c.bundle_id.in_(taken)).limit(_CHUNKS_A_DELETE)
            if connection.execute(delete(chunks).where(key.in_(some))).rowcount < _CHUNKS_A_DELETE:
                connection.execute(delete(bundles).where(bundles.c.id.in_(taken)))


def _chunks(bundle_id: str, files: Mapping[str, Pieces]) -> Iterator[dict[str, Any]]:
    for name, pieces in files.items():
        file_size = sum(map(len, pieces))
        for position, start in enumerate(range(0, max(1, file_size), CHUNK_BYTES)):
            parts, offset = [], 0
            for piece in pieces:
                parts.append(piece[max(0, start - offset) : max(0, start + CHUNK_BYTES - offset)])
                offset += len(piece)
            data = b"".join(parts)
            yield {"bundle_id": bundle_id, "name": name, "position": position, "file_size": file_size, "data": data}
