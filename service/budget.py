"""Shares the API's memory among work whose cost grows with the data. Work waits its turn, and keys take turns."""

import asyncio
import contextvars
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from kume.algorithms.specs.errors import TooLarge

LIGHT_BYTES = 2 << 20  # work that needs less never waits
_AT_ONCE = 3  # more would only take the interpreter from the light requests
_AT_ONCE_FOR_A_KEY = _AT_ONCE - 1


class _Waiting(NamedTuple):
    size: int
    turn: asyncio.Future[None]


class Budget:
    """Used from the event loop alone. A turn is one call in a thread, so no client can prolong it."""

    def __init__(self, size: int) -> None:
        self.size = self._free = size
        self._lines: dict[str, deque[_Waiting]] = {}  # by owner; the one served longest ago comes first
        self._running = Counter[str]()
        self._threads = ThreadPoolExecutor(_AT_ONCE, "heavy")

    def check(self, size: int) -> None:
        if size > self.size:
            raise TooLarge(
                f"this needs about {size:,} bytes of the API's memory: the limit, KUME_API_MEMORY_BUDGET, is "
                f"{self.size:,}; raise it, or use less data (.npy needs the least memory, and JSON the most)"
            )

    async def run[T](self, owner: str, estimate: Callable[[], int], work: Callable[[], T]) -> T:
        """`estimate` gives the bytes that `work` needs at its peak. Both are called in threads."""

        def at_once_if_light() -> tuple[int, list[T]]:
            size = estimate()
            return size, [work()] if size < LIGHT_BYTES else []

        size, done = await asyncio.to_thread(at_once_if_light)
        if done:
            return done[0]
        self.check(size)
        await self._wait_for_turn(owner, size)
        running = asyncio.get_running_loop().run_in_executor(self._threads, contextvars.copy_context().run, work)
        running.add_done_callback(lambda _: self._end_turn(owner, size))
        return await asyncio.shield(running)  # a thread cannot be stopped, so it keeps its share until it ends

    async def _wait_for_turn(self, owner: str, size: int) -> None:
        turn = asyncio.get_running_loop().create_future()
        self._lines.setdefault(owner, deque()).append(_Waiting(size, turn))
        self._give_turns()
        try:
            await turn
        except asyncio.CancelledError:
            if turn.cancelled():
                self._give_turns()
            else:
                self._end_turn(owner, size)
            raise

    def _end_turn(self, owner: str, size: int) -> None:
        self._free += size
        self._running[owner] -= 1
        if owner in self._lines:
            self._lines[owner] = self._lines.pop(owner)
        self._give_turns()

    def _give_turns(self) -> None:
        while self._lines and self._running.total() < _AT_ONCE:
            owner = min(self._lines, key=lambda each: self._running[each])
            size, turn = self._lines[owner][0]
            if not turn.cancelled():
                if size > self._free or self._running[owner] >= _AT_ONCE_FOR_A_KEY:
                    return  # smaller work may not pass, or large work could wait for ever
                self._free -= size
                self._running[owner] += 1
                turn.set_result(None)
            self._lines[owner].popleft()
            if not self._lines[owner]:
                del self._lines[owner]
