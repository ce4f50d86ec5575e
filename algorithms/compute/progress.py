"""How far the current run has come. Steps say what share of the work they are; chunks report within it."""

from collections.abc import Iterable, Iterator
from contextvars import ContextVar

from kume.algorithms.compute.run import current_run

_span: ContextVar[tuple[float, float]] = ContextVar("span", default=(0.0, 1.0))


class step:
    """Marks the enclosed work as this part of the enclosing step."""

    def __init__(self, begins: float, ends: float) -> None:
        self._own = _overall(begins), _overall(ends)

    def __enter__(self) -> None:
        self._outer = _span.get()
        _span.set(self._own)

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        _span.set(self._outer)
        if error is None:
            _reach(self._own[1])


def steps[Item](items: Iterable[Item], count: int) -> Iterator[Item]:
    """Makes each turn of a loop an equal step. Use it in the `for` line itself, so that leaving the loop closes it."""
    for index, item in enumerate(items):
        with step(index / count, (index + 1) / count):
            yield item


def iterations(most: int, typical: int) -> Iterator[int]:
    """Counts from 1 to `most`, for a loop that may converge at any time. The `typical` one is shown as half way."""
    for done in range(most):
        with step(done / (done + typical), (done + 1) / (done + 1 + typical)):
            yield done + 1


def report(fraction: float) -> None:
    """Says that this much of the current step is done. Progress never goes backwards."""
    _reach(_overall(fraction))


def _reach(overall: float) -> None:
    run = current_run()
    run.stop_if_asked()
    run.progress = max(run.progress, overall)


def _overall(fraction: float) -> float:
    begins, ends = _span.get()
    return begins + fraction * (ends - begins)
