"""The rise in resident size that one run causes, exactly, in a process of its own. Linux only."""

import ctypes
import gc
import re
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any


def peak_rise(set_up: Callable[..., Callable[[], object]], *arguments: Any) -> int:
    """`set_up(*arguments)` loads the input and the code, and gives what to measure. In a process that had run it
    before, an allocator's spare memory would hide the rise."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_measure, set_up, *arguments).result()


def _measure(set_up: Callable[..., Callable[[], object]], *arguments: Any) -> int:
    run = set_up(*arguments)
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # restarts the high-water mark
    idle = _high_water_mark()
    run()
    return _high_water_mark() - idle


def _high_water_mark() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
