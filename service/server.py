"""Serves the API with uvicorn."""

import gc
import logging
import socket
import warnings
from types import FrameType

import uvicorn

from kume.service.access.rules import is_loopback
from kume.service.app import create_app
from kume.service.context import Context
from kume.service.settings import service_settings
from kume.service.startup import prepared_database
from kume.store import keys
from kume.workers.logs import configure_logging

log = logging.getLogger(__name__)


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, context: Context) -> None:
        super().__init__(config)
        self._context = context

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started:
            host, port = self.servers[0].sockets[0].getsockname()[:2]
            log.info("kume is at http://%s:%s", host, port)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Unlike uvicorn's own, does not raise the signal again at the end: the worker has yet to be stopped."""
        self.force_exit, self.should_exit = self.should_exit, True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._context.waiters.close()  # they answer with the job as it stands
        await super().shutdown(sockets)


def run_api(host: str, port: int) -> None:
    configure_logging()
    warnings.filterwarnings("ignore", "Glyph .* missing")  # matplotlib would log characters of users' column names
    context = Context(prepared_database())
    if not (is_loopback(host) or service_settings().listen_without_keys or keys.any_exist(context.database)):
        raise SystemExit(
            f"kume will not listen on {host} with no API key: run `kume keys create NAME`, "
            "or set KUME_LISTEN_WITHOUT_KEYS=true if something else guards the port"
        )
    config = uvicorn.Config(
        create_app(context), host=host, port=port, log_config=None, access_log=False, timeout_graceful_shutdown=5
    )
    gc.freeze()
    _Server(config, context).run()
