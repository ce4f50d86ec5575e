from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, field_validator

from algorithms.specs.algorithm import EUCLIDEAN_METRICS, Algorithm, Estimate, Shape, WithK
from algorithms.specs.errors import InvalidInput

Iterations = Annotated[int, Field(ge=1, le=10**6)]
Coordinate = Annotated[float, Field(ge=-1e100, le=1e100)]


class StartedParams(WithK):
    """For methods that start from k centres."""

    init: Literal["kmeans++", "random_partition"] | list[list[Coordinate]] | list[int] = "kmeans++"
    """A way to start, or k centres in the features' own units, or a label from 0 to k − 1 for each row."""
    restarts: Annotated[int, Field(ge=1, le=1000)] = 10
    """Random starts to try, on a sample if the input is large. A given start runs once."""
    max_iterations: Iterations = 300
    """Stops here even if it has not converged."""

    @field_validator("init", mode="wrap")
    @classmethod
    def _one_message(cls, given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        try:
            return validate(given)
        except ValidationError:
            raise ValueError(
                "must be 'kmeans++', 'random_partition', a list of k centres, or a list of one label a row"
            ) from None

    def check(self, shape: Shape) -> None:
        if isinstance(self.init, str):
            return
        if all(isinstance(label, int) for label in self.init):
            if len(self.init) != shape.rows:
                raise InvalidInput(f"init has {len(self.init)} labels for {shape.rows} rows", "params.init")
            if len(labels := set(self.init)) != self.k or labels != set(range(self.k)):
                raise InvalidInput(f"init must use each label from 0 to {self.k - 1}, and no other", "params.init")
        elif len(self.init) != self.k or any(len(center) != shape.features for center in self.init):  # type: ignore[arg-type]
            raise InvalidInput(f"init must hold {self.k} centres of {shape.features} numbers each", "params.init")


def _center_passes(shape: Shape, params: StartedParams) -> Estimate:
    return Estimate(60.0 * shape.rows * params.k * shape.features, shape.rows * (4 * shape.features + 48))


PARTITIONAL = [
    Algorithm(
        name="kmeans",
        family="partitional",
        rule="Alternates cluster means and nearest-centre assignment until no row moves.",
        source="Lloyd 1982; Arthur and Vassilvitskii 2007",
        complexity="O(n k d) an iteration",
        module="algorithms.partitional.kmeans",
        params=StartedParams,
        estimate=_center_passes,
        metrics=EUCLIDEAN_METRICS,
        takes_matrices=False,
        invariances=("unit", "offset"),
    ),
]
