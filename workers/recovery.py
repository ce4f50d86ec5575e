"""Takes work back from silent workers, and tidies up. Every API process does it: conditional updates need no leader."""

import logging
import threading
import time

from kume.store import bundles, retention, transitions
from kume.store.database import Database
from kume.workers.background import repeat_until
from kume.workers.broker import Broker
from kume.workers.settings import WorkerSettings

_PERIOD_SECONDS = 0.5
_EXPIRY_SECONDS = 3
_LEASES_TO_ABANDON = 8

log = logging.getLogger(__name__)


def recover_until(stopped: threading.Event, database: Database, broker: Broker, settings: WorkerSettings) -> None:
    expired_at = 0.0

    def recover() -> None:
        nonlocal expired_at
        for batch_id in transitions.requeue_expired(database):
            log.warning("the lease on batch %s ran out", batch_id)
            broker.wake_workers()
        bundles.sweep(database, _LEASES_TO_ABANDON * settings.lease_seconds)
        if settings.retention_days and time.monotonic() - expired_at > _EXPIRY_SECONDS:
            retention.expire(database, settings.retention_days * 86400)
            expired_at = time.monotonic()
        stopped.wait(_PERIOD_SECONDS)

    repeat_until(stopped, "recovery", recover)
