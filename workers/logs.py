"""One event a line, as JSON; or for people, on a terminal. Events carry ids, and never users' data."""

import logging
import sys
import threading
import traceback
from typing import Any

import structlog
from structlog.typing import EventDict


def _without_message(_: Any, __: str, event: EventDict) -> EventDict:
    """An exception's message may quote a cell, so only its type and its frames are kept."""
    if found := event.pop("exc_info", None):
        error = found if isinstance(found, BaseException) else found[1] if isinstance(found, tuple) else sys.exception()
        frames = traceback.format_tb(error.__traceback__) if error else []
        event["exception"] = "".join(["Traceback:\n", *frames, type(error).__name__])
    return event


def configure_logging() -> None:
    stamps: list[Any] = [
        structlog.contextvars.merge_contextvars,
        structlog.stdlib.add_log_level,
        structlog.stdlib.ExtraAdder(),
    ]
    renderer = structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else structlog.processors.JSONRenderer()
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, _without_message, renderer],
            foreign_pre_chain=[*stamps, structlog.processors.TimeStamper("iso")],
        )
    )
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("kume").setLevel(logging.INFO)
    threading.excepthook = lambda died: logging.getLogger("kume").critical("a thread died", exc_info=died.exc_value)
