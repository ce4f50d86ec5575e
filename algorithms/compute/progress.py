"""How far the current computation has come. Steps say what share of the work they are; chunks report within it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

_listener: Callable[[float], None] | None = None
_span = (0.0, 1.0)
_reached = 0.0


@contextmanager
def reported_to(listener: Callable[[float], None]) -> Iterator[None]:
    global _listener, _reached
    _listener, _reached = listener, 0.0
    try:
        yield
    finally:
        _listener = None


@contextmanager
def step(begins: float, ends: float) -> Iterator[None]:
    """Marks the enclosed work as this part of the enclosing step."""
    global _span
    outer = _span
    _span = (_overall(begins), _overall(ends))
    try:
        yield
        report(1)
    finally:
        _span = outer


def report(fraction: float) -> None:
    """Says that this much of the current step is done. The listener never hears progress go backwards."""
    global _reached
    if _listener is not None and _overall(fraction) > _reached:
        _reached = _overall(fraction)
        _listener(_reached)


def _overall(fraction: float) -> float:
    return _span[0] + fraction * (_span[1] - _span[0])
