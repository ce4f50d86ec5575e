"""What the routes work with."""

import copy
from collections.abc import Callable
from typing import Annotated

from fastapi import Depends, Request

from kume.service.budget import Budget
from kume.service.settings import service_settings
from kume.service.waiting import Check, Waiters
from kume.store import jobs
from kume.store.database import Database
from kume.store.models import NO_KEY
from kume.workers.broker import Broker
from kume.workers.settings import WorkerSettings


class Context:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.worker_settings = WorkerSettings()
        self.broker = Broker(self.worker_settings)
        self.waiters = Waiters(database)
        self.budget = Budget(service_settings().api_memory_budget or self.worker_settings.job_memory_limit)

    def of_owner(self, owner: str) -> Context:
        view = copy.copy(self)
        view.database = self.database.of_owner(owner)
        return view

    async def in_turn[T](self, estimate: Callable[[], int], work: Callable[[], T]) -> T:
        """For all work whose cost grows with the data. What it gives must be small, or on disk."""
        return await self.budget.run(self.database.owner or NO_KEY, estimate, work)

    async def until_ended(self, awaited_id: str, seconds: float, check: Check = jobs.unfinished_among) -> None:
        await self.waiters.until_ended(self.database, awaited_id, seconds, check)


async def _context(request: Request) -> Context:
    context: Context = getattr(request.state, "context", request.app.state.context)  # the health routes have no owner
    return context


Kume = Annotated[Context, Depends(_context)]
