"""Puts lost work back on the broker. Every API process does it: conditional updates need no leader."""

import logging
import threading

from store import bundles, transitions
from store.database import Database
from workers.broker import Broker

_PERIOD_SECONDS = 0.5

log = logging.getLogger(__name__)


def recover_until(stopped: threading.Event, database: Database, broker: Broker) -> None:
    while not stopped.wait(_PERIOD_SECONDS):
        try:
            recover(database, broker)
        except Exception as error:
            log.warning("recovery will try again: %s", error)
            stopped.wait(1)


def recover(database: Database, broker: Broker) -> None:
    for batch_id, queue in transitions.requeue_expired(database):
        log.warning("the lease on batch %s ran out", batch_id)
        broker.publish(batch_id, queue)
    bundles.sweep(database)
    for queue in transitions.overdue_queues(database):
        # While messages are waiting, a waiting batch is just waiting its turn.
        if broker.is_empty(queue):
            all(broker.publish(batch_id, queue) for batch_id in transitions.take_overdue(database, queue))
