from pathlib import Path

from platformdirs import user_data_path
from pydantic import Field, PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict

from kume.store.urls import ServerUrl


class StoreSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="KUME_", env_ignore_empty=True, use_attribute_docstrings=True, hide_input_in_errors=True
    )

    data_dir: Path = user_data_path("kume")
    """Holds the embedded database and broker."""
    database_url: ServerUrl | None = Field(None, repr=False)
    """A PostgreSQL or SQLite URL, in place of the embedded database."""
    max_attempts: PositiveInt = 5
    """Crashes after which a job fails."""

    def embedded_file(self, name: str) -> Path:
        folder = self.data_dir.expanduser().resolve()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return folder / name
