"""What a comparison runs, apart from the data."""

from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from kume.algorithms.specs.errors import Strict
from kume.algorithms.specs.recipe import DataChoices, Decibels

DEFAULT_ALGORITHMS = [
    *("nearest_neighbor", "mst", "relative_neighborhood", "gabriel", "delaunay", "mutual_neighborhood", "svc"),
    *("kmeans", "gaussian_mixture", "hdbscan"),
]


class Contender(Strict):
    """An algorithm, and the settings to try it with."""

    algorithm: str
    params: dict[str, Any] = {}
    """Held fixed."""
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] | None = None
    """Values to try, in every combination. With neither this nor `params`, the algorithm's default sweep."""


class Study(DataChoices):
    algorithms: Annotated[list[Contender], Field(min_length=1)] = [
        Contender(algorithm=name) for name in DEFAULT_ALGORITHMS
    ]
    """Objects, or bare names."""
    snr_db: list[Decibels] = []
    """Noise levels to try besides the clean run, as signal-to-noise ratios in decibels."""
    repeats: Annotated[int, Field(ge=1, le=1000)] = 1
    """Draws of the noise at each level. Repeat r, from 0, runs with the seed `seed` + r."""
    min_cluster_size: Annotated[int, Field(ge=1, le=10**9)] = 1

    @field_validator("algorithms", mode="before", json_schema_input_type=list[Contender | str])
    @classmethod
    def _bare_names(cls, given: Any) -> Any:
        return (
            [{"algorithm": each} if isinstance(each, str) else each for each in given]
            if isinstance(given, list)
            else given
        )

    @model_validator(mode="after")
    def _noise_in_one_place(self) -> Self:
        if self.snr_db and self.preprocess.snr_db is not None:
            raise ValueError("give noise levels in snr_db or in preprocess.snr_db, not in both")
        return self
