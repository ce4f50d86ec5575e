"""Which waiting batch runs next. Keys take turns, and so do a key's single jobs and its comparisons."""

import itertools
from collections import Counter, defaultdict

from sqlalchemy import case, func, select

from kume.store import transitions
from kume.store.database import Database
from kume.store.models import batches

_QUEUES = select(
    batches.c.queue,
    func.min(case((~batches.c.running, batches.c.id))).label("oldest_waiting"),
    func.count(case((batches.c.running, 1))).label("running"),
).group_by(batches.c.queue)


class Turns:
    """One worker's turns. The key with the fewest running batches goes first, then the one served longest ago."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._clock = itertools.count(1)
        self._owner_served, self._queue_served = defaultdict[str, int](int), defaultdict[str, int](int)

    def claim_next(self, seconds: float) -> tuple[transitions.Lease, list[transitions.ClaimedJob]] | None:
        """None if nothing is waiting."""
        while found := self._next():
            queue, batch_id = found
            if claimed := transitions.claim(self._database, batch_id, seconds):
                self._owner_served[transitions.queue_owner(queue)] = self._queue_served[queue] = next(self._clock)
                return claimed
        return None

    def _next(self) -> tuple[str, str] | None:
        with self._database.read() as connection:
            queues = connection.execute(_QUEUES).all()
        running = Counter[str]()
        for row in queues:
            running[transitions.queue_owner(row.queue)] += row.running

        def rank(waiting: tuple[str, str]) -> tuple[int, int, int, str]:
            queue, batch_id = waiting
            owner = transitions.queue_owner(queue)
            return running[owner], self._owner_served[owner], self._queue_served[queue], batch_id

        return min(((row.queue, row.oldest_waiting) for row in queues if row.oldest_waiting), key=rank, default=None)
