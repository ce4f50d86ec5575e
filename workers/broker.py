"""The Celery app. A message carries only a batch's id, and there is no result backend: the rows are the truth."""

import logging

from celery import Celery
from kombu import Queue

from kume.store.settings import StoreSettings
from kume.workers.settings import WorkerSettings

TASK = "kume.run_batch"
JOBS_QUEUE = "kume.jobs"
# Workers take from the two in turn, so a single job never waits for a whole comparison.
COMPARISONS_QUEUE = "kume.comparisons"
QUEUES = (JOBS_QUEUE, COMPARISONS_QUEUE)

log = logging.getLogger(__name__)


class Broker:
    def __init__(self, settings: WorkerSettings) -> None:
        self.app = Celery("kume", set_as_current=False, fixups=[])
        self.app.conf.update(
            task_queues=[Queue(name, routing_key=name) for name in QUEUES],
            task_default_queue=JOBS_QUEUE,
            task_ignore_result=True,
            # A worker takes a message only when a slot is free, or a short job would wait behind a long one.
            task_acks_late=True,
            worker_prefetch_multiplier=1,
            # Publishing must give up quickly. Consuming never does.
            task_publish_retry=False,
            broker_connection_max_retries=None,
            broker_connection_retry_on_startup=True,
            worker_cancel_long_running_tasks_on_connection_loss=False,
        )
        if settings.broker_url:
            # Remote control stays on: without it, acks that fail in an outage leave a worker alive but deaf.
            limits = {"socket_timeout": 2, "socket_connect_timeout": 1, "max_retries": 0}
            self.app.conf.update(broker_url=settings.broker_url, broker_transport_options=limits)
        else:
            self.app.conf.update(
                broker_url="sqlite://localhost",
                broker_transport="kume.workers.embedded_broker:Transport",
                broker_transport_options={"path": str(StoreSettings().embedded_file("broker.db")), "max_retries": 0},
                worker_enable_remote_control=False,
            )

    def publish(self, batch_id: str, queue: str) -> bool:
        """Never raises: the batch is stored already, and recovery publishes it again."""
        try:
            self.app.send_task(TASK, args=[batch_id], queue=queue, ignore_result=True)
        except Exception as error:
            log.warning("could not publish batch %s: %s", batch_id, error)
            return False
        return True

    def is_empty(self, queue: str) -> bool:
        with self.app.connection_for_write() as connection:
            return bool(connection.default_channel.queue_declare(queue).message_count == 0)
