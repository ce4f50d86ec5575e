from functools import cache
from pathlib import Path

from platformdirs import user_cache_path
from pydantic_settings import BaseSettings, SettingsConfigDict


class ComputeSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="KUME_", env_ignore_empty=True)

    cache_dir: Path = user_cache_path("kume")


@cache
def compute_settings() -> ComputeSettings:
    return ComputeSettings()
