"""What passes between a slot and its runner."""

import ctypes
from typing import NamedTuple

from kume.store.transitions import ClaimedJob, Lease

BUILDING = -1


class Order(NamedTuple):
    """The runner answers None when it has ended every job, or else the reason why it could not."""

    lease: Lease
    jobs: list[ClaimedJob]
    threads: int


class Gauge(ctypes.Structure):
    """In shared memory, so that the slot can read it while the runner is busy."""

    _fields_ = (
        ("progress", ctypes.c_double),
        ("job", ctypes.c_int),
        ("compiling", ctypes.c_bool),
        ("has_begun", ctypes.c_bool),
    )

    progress: float
    job: int  # the index in the order of the job being cut, or BUILDING
    compiling: bool
    has_begun: bool
