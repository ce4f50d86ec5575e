"""The Celery app. A message only wakes the workers, which take their work from the database, so any may be lost."""

import logging
from urllib.parse import parse_qsl, urlencode, urlsplit

from celery import Celery
from kombu import Queue
from kombu.common import Broadcast

from kume.store.settings import StoreSettings
from kume.workers.settings import WorkerSettings

TASK = "kume.wake"
_QUEUE = "kume.wake"

log = logging.getLogger(__name__)


class Broker:
    def __init__(self, settings: WorkerSettings) -> None:
        self.app = Celery("kume", set_as_current=False, fixups=[])
        self.app.conf.update(
            task_default_queue=_QUEUE,
            task_ignore_result=True,
            # No limit: with one, each acknowledgement that fails in an outage would use up a part of it for good.
            worker_prefetch_multiplier=0,
            worker_enable_remote_control=False,
            # Publishing must give up quickly. Consuming never does.
            task_publish_retry=False,
            broker_connection_max_retries=None,
            broker_connection_retry_on_startup=True,
            worker_cancel_long_running_tasks_on_connection_loss=False,
        )
        if settings.broker_url:
            self.app.conf.update(
                task_queues=[Broadcast(_QUEUE)],  # the sender cannot know which worker has a free slot
                broker_url=_verifying(settings.broker_url),
                broker_transport_options={"socket_timeout": 2, "socket_connect_timeout": 1, "max_retries": 0},
            )
        else:
            self.app.conf.update(
                task_queues=[Queue(_QUEUE, routing_key=_QUEUE)],
                broker_url="sqlite://localhost",
                broker_transport="kume.workers.embedded_broker:Transport",
                broker_transport_options={"path": str(StoreSettings().embedded_file("broker.db")), "max_retries": 0},
            )

    def wake_workers(self) -> None:
        """Never raises: the work is stored already, and workers also look for it unasked."""
        try:
            # Until this process declares an exchange, kombu does not know that it broadcasts.
            exchange = self.app.amqp.queues[_QUEUE].exchange
            self.app.send_task(TASK, queue=_QUEUE, declare=[exchange], ignore_result=True)
        except Exception as error:
            log.warning("could not wake the workers: %s", error)


def _verifying(url: str) -> str:
    """Unless the URL says otherwise, kombu accepts any certificate."""
    parts = urlsplit(url)
    if parts.scheme != "rediss":
        return url
    return parts._replace(query=urlencode({"ssl_cert_reqs": "required"} | dict(parse_qsl(parts.query)))).geturl()
