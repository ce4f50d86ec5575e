"""Traces the memory of arrays, and of nothing else.

Python's own objects are few beside them, but whether one is allocated or reused depends on what ran before, and
tracing them can triple a short run's time. numpy reports to `tracemalloc` directly, so its hooks can be taken out.
"""

import ctypes
import tracemalloc
from collections.abc import Iterator
from contextlib import contextmanager

_Allocator = ctypes.c_void_p * 5  # PyMemAllocatorEx: a context and four functions
_DOMAINS = range(3)  # raw, memory and object


@contextmanager
def arrays_traced() -> Iterator[None]:
    unhooked = [_Allocator() for _ in _DOMAINS]
    for domain in _DOMAINS:
        ctypes.pythonapi.PyMem_GetAllocator(domain, unhooked[domain])
    tracemalloc.start()
    try:
        for domain in _DOMAINS:
            ctypes.pythonapi.PyMem_SetAllocator(domain, unhooked[domain])
        tracemalloc.clear_traces()
        yield
    finally:
        tracemalloc.stop()
