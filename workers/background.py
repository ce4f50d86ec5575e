"""Work that goes on for as long as its process does."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from kume.store.database import UNAVAILABLE

log = logging.getLogger(__name__)


@contextmanager
def surviving(what: str) -> Iterator[None]:
    """Logs any error, and goes on."""
    try:
        yield
    except UNAVAILABLE as error:
        log.warning("%s could not use the database: %s", what, type(getattr(error, "orig", error)).__name__)
    except Exception:
        log.exception("%s failed", what)


def repeat_until(stopped: threading.Event, what: str, step: Callable[[], None]) -> None:
    """`step` does its own waiting. One that fails is tried again a second later."""
    while not stopped.is_set():
        with surviving(what):
            step()
            continue
        stopped.wait(1)
