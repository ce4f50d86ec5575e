import math
from contextlib import suppress
from pathlib import Path

import psutil
from pydantic import ByteSize, Field, PositiveFloat, PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict


def _container_limit(name: str) -> float:
    """A cgroup's limit, as a number or a ratio of two. The file is absent outside Linux, and says `max` for none."""
    with suppress(OSError, ValueError):
        amount, *period = Path("/sys/fs/cgroup", name).read_text().split()
        return int(amount) / int(period[0] if period else 1)
    return math.inf


def cpu_quota() -> int:
    process = psutil.Process()
    cores = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count() or 1
    return math.ceil(min(cores, _container_limit("cpu.max")))


def _half_the_memory() -> ByteSize:
    return ByteSize(min(psutil.virtual_memory().total, _container_limit("memory.max")) // 2)


class WorkerSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="KUME_", env_ignore_empty=True, use_attribute_docstrings=True)

    broker_url: str | None = Field(None, repr=False)
    """A Redis URL, in place of the embedded broker."""
    worker_slots: PositiveInt = Field(default_factory=lambda: min(max(2, cpu_quota()), 4))
    """Jobs that one worker runs at once. Default: the CPU quota, from 2 to 4."""
    threads: PositiveInt | None = None
    """A job's threads. Default: the CPU quota, shared among the slots that are busy when the job starts."""
    lease_seconds: PositiveFloat = 15
    """How long a silent worker keeps its jobs."""
    retention_days: PositiveFloat | None = None
    """How long ended jobs and comparisons, and unused datasets, are kept. Default: for ever."""
    job_time_limit: PositiveFloat = 6 * 3600
    """Seconds that a job may run."""
    job_memory_limit: ByteSize = Field(default_factory=_half_the_memory)
    """Memory that a job may use, such as `8GB`. Default: half of the machine's or the container's."""
