"""What the routes work with."""

from typing import Annotated

from fastapi import Depends, Request

from service.settings import ServiceSettings
from service.waiting import Waiters
from store.database import Database
from workers.broker import Broker
from workers.settings import WorkerSettings


class Context:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.settings = ServiceSettings()
        self.worker_settings = WorkerSettings()
        self.broker = Broker(self.worker_settings)
        self.waiters = Waiters(database)


async def _context(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


Kume = Annotated[Context, Depends(_context)]
