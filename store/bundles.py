"""Named files, kept in the database as chunks so that processes share no file system and one backup is whole.

A bundle is written in several short transactions, and becomes complete in the one that also records its owner.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import batched
from typing import Any, NamedTuple

from sqlalchemy import Connection, Integer, bindparam, delete, func, insert, select, tuple_, update

from kume.store.database import UNAVAILABLE, Database, Now, check_disk
from kume.store.models import bundles, chunks, new_id
from kume.store.problem import Problem

CHUNK_BYTES = 1 << 20
_TRANSACTION_BYTES = 4 * CHUNK_BYTES
_CHUNKS_A_DELETE = 4  # deleting writes as much to the log, which must fit in the reserve of a full disk
_NAMES_A_READ = 500

# A file's contents, in pieces, so that a header and an array need not be copied together.
Pieces = Sequence[bytes | memoryview]

_INSERT_BUNDLE = insert(bundles).values(touched_at=Now())
_INSERT_CHUNKS = insert(chunks)
_CHANGE = update(bundles).where(bundles.c.id == bindparam("bundle_id"), bundles.c.complete)
_HOLD = _CHANGE.values(holders=bundles.c.holders + bindparam("times"))
_LET_GO = _CHANGE.values(holders=bundles.c.holders - 1, complete=bundles.c.holders > 1, touched_at=0)
_NAMED = (chunks.c.bundle_id == bindparam("bundle_id")) & chunks.c.name.in_(bindparam("names", expanding=True))
_READ_CHUNKS = (
    select(chunks.c.name, chunks.c.position, chunks.c.file_size, chunks.c.data)
    .where(_NAMED)
    .execution_options(binary=True)
)
_SIZES = select(chunks.c.name, chunks.c.file_size).where(
    chunks.c.bundle_id == bindparam("bundle_id"), chunks.c.position == 0
)
_PART = func.substr(chunks.c.data, bindparam("skip", type_=Integer) + 1, bindparam("size", type_=Integer))
_READ_PARTS = (
    select(chunks.c.name, _PART)
    .where(_NAMED, chunks.c.position == bindparam("position"))
    .execution_options(binary=True)
)


class Gone(Problem):
    def __init__(self) -> None:
        super().__init__(404, "it was deleted while in use")


class Span(NamedTuple):
    """Some bytes of a file."""

    name: str
    start: int
    stop: int


class Draft:
    """A bundle that is being written, by one thread at a time. Nothing reaches the database until a transaction's worth
    has gathered, so a small bundle takes one transaction."""

    def __init__(self, database: Database) -> None:
        self.id, self.is_begun = new_id(), False
        self._database, self._waiting, self._waiting_bytes = database, list[dict[str, Any]](), 0

    def add(self, files: Mapping[str, Pieces], is_wanted: Callable[[], bool] = lambda: True) -> None:
        for chunk in _chunks(self.id, files):
            if self._waiting_bytes >= _TRANSACTION_BYTES:
                if not is_wanted():
                    return
                self.save()
            self._waiting.append(chunk)
            self._waiting_bytes += len(chunk["data"])

    def save(self) -> None:
        """Also tells `sweep` that the writer is alive."""
        with self._database.write() as connection:
            self._flush(connection, complete=False)
        self.is_begun, self._waiting, self._waiting_bytes = True, [], 0

    @contextmanager
    def completing(self) -> Iterator[Connection]:
        """The last transaction, for the caller to record an owner."""
        with self._database.write() as connection:
            self._flush(connection, complete=True)
            yield connection

    def _flush(self, connection: Connection, complete: bool) -> None:
        check_disk(connection)
        if not self.is_begun:
            connection.execute(_INSERT_BUNDLE, {"id": self.id, "complete": complete})
        else:
            still_ours = update(bundles).where(bundles.c.id == self.id, bundles.c.touched_at > 0)
            if not connection.execute(still_ours.values(complete=complete, touched_at=Now())).rowcount:
                raise Problem(503, "storing took too long and was given up; try again", retry_after=1)
        if self._waiting:
            connection.execute(_INSERT_CHUNKS, self._waiting)


@contextmanager
def drafting(database: Database) -> Iterator[Draft]:
    """An error deletes what has been written."""
    draft = Draft(database)
    try:
        yield draft
    except Exception:
        if draft.is_begun:
            with suppress(*UNAVAILABLE):  # recovery sweeps up later
                with database.write() as connection:
                    connection.execute(
                        update(bundles).where(bundles.c.id == draft.id, ~bundles.c.complete).values(touched_at=0)
                    )
                sweep(database)
        raise


@contextmanager
def writing(database: Database, files: Mapping[str, Pieces]) -> Iterator[tuple[Connection, str]]:
    """Stores the files, and gives the last transaction and the bundle's id, for the caller to record an owner."""
    with drafting(database) as draft:
        draft.add(files)
        with draft.completing() as connection:
            yield connection, draft.id


def read(database: Database, bundle_id: str, names: Sequence[str]) -> dict[str, bytearray]:
    with database.read() as connection:
        return read_in(connection, bundle_id, names)


def read_in(connection: Connection, bundle_id: str, names: Sequence[str]) -> dict[str, bytearray]:
    files: dict[str, bytearray] = {}
    unread = 0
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


def sizes(database: Database, bundle_id: str, names: Sequence[str] | None = None) -> dict[str, int]:
    """The bytes in each of these files, or in every file."""
    query = _SIZES if names is None else _SIZES.where(_NAMED)
    with database.read() as connection:
        return {row.name: row.file_size for row in connection.execute(query, {"bundle_id": bundle_id, "names": names})}


def read_spans(database: Database, bundle_id: str, spans: Collection[Span]) -> dict[Span, bytes]:
    """Reads only the chunks that the spans lie in. A span ends where its file does, and is empty if there is none."""
    wanted = defaultdict[tuple[str, int], list[Span]](list)
    for span in set(spans):
        for position in range(span.start // CHUNK_BYTES, (span.stop - 1) // CHUNK_BYTES + 1):
            wanted[span.name, position].append(span)
    # Columns of one type have the same spans, so one query serves many.
    queries = defaultdict[tuple[int, int, int], list[str]](list)
    for (name, position), within in wanted.items():
        start = max(position * CHUNK_BYTES, min(span.start for span in within))
        stop = min((position + 1) * CHUNK_BYTES, max(span.stop for span in within))
        queries[position, start, stop].append(name)
    parts: dict[Span, list[bytes]] = {span: [] for span in spans}
    with database.read() as connection:
        for (position, start, stop), names in sorted(queries.items()):
            place = {"bundle_id": bundle_id, "position": position, "skip": start % CHUNK_BYTES, "size": stop - start}
            for some in batched(names, _NAMES_A_READ, strict=False):
                for name, data in connection.execute(_READ_PARTS, place | {"names": some}):
                    for span in wanted[name, position]:
                        parts[span].append(data[max(0, span.start - start) : span.stop - start])
        # Chunks are deleted only after their bundle stops being complete, so none went missing during the reads.
        if not connection.scalar(select(bundles.c.complete).where(bundles.c.id == bundle_id)):
            raise Gone
    return {span: b"".join(found) for span, found in parts.items()}


def hold(connection: Connection, bundle_ids: Iterable[str], times: int = 1) -> None:
    """Keeps bundles until they have been discarded so many more times."""
    for bundle_id in sorted(bundle_ids):
        if not connection.execute(_HOLD, {"bundle_id": bundle_id, "times": times}).rowcount:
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
        for position, data in enumerate(_cut(pieces)):
            yield {"bundle_id": bundle_id, "name": name, "position": position, "file_size": file_size, "data": data}


def _cut(pieces: Pieces) -> Iterator[bytes | memoryview]:
    """Gives at least one chunk. One that lies within a piece is not copied."""
    parts, room = list[memoryview](), CHUNK_BYTES
    for piece in (memoryview(each) for each in pieces):
        while len(piece) > room:
            yield b"".join([*parts, piece[:room]]) if parts else piece[:room]
            piece, parts, room = piece[room:], [], CHUNK_BYTES
        parts.append(piece)
        room -= len(piece)
    yield b"".join(parts)
