"""What the engine may use, in a worker or in a user's own process."""

import math
from functools import cache
from pathlib import Path

import psutil
from platformdirs import user_cache_path
from pydantic import ByteSize, Field, PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict

from kume.algorithms import cgroups


def cpu_quota() -> int:
    process = psutil.Process()
    cores = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count() or 1
    return math.ceil(min(cores, cgroups.cpu_limit()))


def _half_the_memory() -> ByteSize:
    return ByteSize(min(psutil.virtual_memory().total, cgroups.memory_limit()) // 2)


class ComputeSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="KUME_", env_ignore_empty=True, use_attribute_docstrings=True)

    cache_dir: Path = user_cache_path("kume")
    """Holds compiled code."""
    threads: PositiveInt | None = None
    """A job's threads. Default: the CPU quota, which a worker shares among the slots that are busy."""
    job_memory_limit: ByteSize = Field(default_factory=_half_the_memory)
    """Memory that a job may use, such as `8GB`. Default: half of the machine's or the container's."""


@cache
def compute_settings() -> ComputeSettings:
    return ComputeSettings()


@cache
def default_threads() -> int:
    return compute_settings().threads or cpu_quota()
