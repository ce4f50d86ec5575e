"""What the routes work with."""

import asyncio
import copy
from typing import Annotated

from fastapi import Depends, Request

from kume.service.waiting import Check, Waiters
from kume.store import jobs
from kume.store.database import Database
from kume.workers.broker import Broker
from kume.workers.settings import WorkerSettings

_FILES_AT_ONCE = 3  # reading one takes a few times its size in memory


class Context:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.worker_settings = WorkerSettings()
        self.broker = Broker(self.worker_settings)
        self.waiters = Waiters(database)
        self.readers = asyncio.Semaphore(_FILES_AT_ONCE)

    def of_owner(self, owner: str) -> Context:
        view = copy.copy(self)
        view.database = self.database.of_owner(owner)
        return view

    async def until_ended(self, awaited_id: str, seconds: float, check: Check = jobs.unfinished_among) -> None:
        await self.waiters.until_ended(self.database, awaited_id, seconds, check)


async def _context(request: Request) -> Context:
    context: Context = getattr(request.state, "context", request.app.state.context)  # the health routes have no owner
    return context


Kume = Annotated[Context, Depends(_context)]
