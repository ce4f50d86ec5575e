"""Puts lost work back on the broker. Every API process does it: conditional updates need no leader."""

import logging
import threading
import time

from kume.store import bundles, retention, transitions
from kume.store.database import Database
from kume.workers.broker import Broker
from kume.workers.settings import WorkerSettings

_PERIOD_SECONDS = 0.5
_EXPIRY_SECONDS = 3
_LEASES_TO_ABANDON = 8

log = logging.getLogger(__name__)


def recover_until(stopped: threading.Event, database: Database, broker: Broker, settings: WorkerSettings) -> None:
    expired_at = 0.0
    while not stopped.wait(_PERIOD_SECONDS):
        try:
            bundles.sweep(database, _LEASES_TO_ABANDON * settings.lease_seconds)
            recover(database, broker)
            if settings.retention_days and time.monotonic() - expired_at > _EXPIRY_SECONDS:
                retention.expire(database, settings.retention_days * 86400)
                expired_at = time.monotonic()
        except Exception as error:
            log.warning("recovery will try again after %s", type(error).__name__)
            stopped.wait(1)


def recover(database: Database, broker: Broker) -> None:
    for batch_id, queue in transitions.requeue_expired(database):
        log.warning("the lease on batch %s ran out", batch_id)
        broker.publish(batch_id, queue)
    for queue in transitions.overdue_queues(database):
        # While messages are waiting, a waiting batch is just waiting its turn.
        if broker.is_empty(queue):
            all(broker.publish(batch_id, queue) for batch_id in transitions.take_overdue(database, queue))
