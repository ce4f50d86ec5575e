from pydantic import Field, PositiveFloat, PositiveInt
from pydantic_settings import SettingsConfigDict

from kume.algorithms.settings import ComputeSettings, cpu_quota
from kume.store.urls import ServerUrl


class WorkerSettings(ComputeSettings):
    model_config = SettingsConfigDict(hide_input_in_errors=True)

    broker_url: ServerUrl | None = Field(None, repr=False)
    """A Redis URL, in place of the embedded broker."""
    worker_slots: PositiveInt = Field(default_factory=lambda: min(max(2, cpu_quota()), 4))
    """Jobs that one worker runs at once. Default: the CPU quota, from 2 to 4."""
    lease_seconds: PositiveFloat = 15
    """How long a silent worker keeps its jobs."""
    retention_days: PositiveFloat | None = None
    """How long ended jobs and comparisons, and unused datasets, are kept. Default: for ever."""
    job_time_limit: PositiveFloat = 6 * 3600
    """Seconds that a job may run."""
