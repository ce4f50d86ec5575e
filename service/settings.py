from functools import cache

from pydantic import ByteSize, Field, PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict


class ServiceSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="KUME_", env_ignore_empty=True, use_attribute_docstrings=True)

    listen_without_keys: bool = False
    """Lets a service with no keys listen on an address other than loopback."""
    allowed_hosts: str = ""
    """Host names, separated by commas, that a service with no keys answers to besides this machine's own."""
    max_body_size: ByteSize = ByteSize(4 * 10**9)
    """The largest request."""
    api_memory_budget: ByteSize | None = Field(None, gt=0)
    """Memory that the API's heavy work may use at once. Default: as much as one job may."""
    max_comparison_runs: PositiveInt = 10_000
    """The most runs that one comparison may expand into."""
    max_queued_jobs: PositiveInt = 20_000
    """The most unfinished jobs that one key may have."""


@cache
def service_settings() -> ServiceSettings:
    return ServiceSettings()
