"""Runs a kernel over chunks of a range, on the current run's threads.

Chunk bounds never depend on the number of threads, so neither do results or flops.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from kume.algorithms.compute import progress
from kume.algorithms.compute.run import current_run

_BRIEF_SECONDS = 0.2  # a pass this short may be a small part of its step, and must not claim all of it


def map_chunks[Answer](
    work: Callable[..., Answer],
    total: int,
    size: int,
    *arguments: Any,
    scratch: Callable[[], Any] | None = None,
    quietly: bool = False,
) -> list[Answer]:
    """Calls `work(start, stop, *arguments)` for each chunk of `range(total)`, and gives the answers in order.

    `scratch` makes one thread's working memory, which becomes the last argument. Chunks report their progress
    through the current step, unless they run `quietly`, as a small part of it should.
    """
    run, chunks = current_run(), -(-total // size)
    if chunks == 1:  # small inputs make thousands of these calls
        run.stop_if_asked()
        return [work(0, total, *arguments, scratch()) if scratch else work(0, total, *arguments)]
    threads = max(1, min(run.threads, chunks))
    own_arguments = [(*arguments, scratch()) if scratch else arguments for _ in range(threads)]
    answers: list[Any] = [None] * chunks
    waiting, slow_from = iter(range(chunks)), time.perf_counter() + _BRIEF_SECONDS

    def take_chunks(thread: int) -> None:
        for chunk in waiting:
            run.stop_if_asked()
            answers[chunk] = work(chunk * size, min(total, (chunk + 1) * size), *own_arguments[thread])
            if thread == 0 and not quietly and time.perf_counter() > slow_from:
                progress.report((chunk + 1) / chunks)

    others = [run.beside(partial(take_chunks, thread)) for thread in range(1, threads)]
    try:
        take_chunks(0)
    finally:
        for other in others:
            other.result()
    return answers


def side_by_side(*tasks: Callable[[], Any]) -> list[Any]:
    """The answers of independent tasks, each of which mostly leaves threads idle. Their own chunks still get every
    thread, so for moments more than the set number may run."""
    return map_chunks(lambda index, _: tasks[index](), len(tasks), 1, quietly=True)
