from pydantic import PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict


class ServiceSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="KUME_", env_ignore_empty=True, use_attribute_docstrings=True)

    max_comparison_runs: PositiveInt = 10_000
    """The most runs that one comparison may expand into."""
