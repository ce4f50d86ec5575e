from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, field_validator

from kume.algorithms.specs.algorithm import EUCLIDEAN_METRICS, Algorithm, Estimate, Iterations, Params, Shape, WithK
from kume.algorithms.specs.errors import InvalidInput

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


class GeneticParams(StartedParams):
    generations: Annotated[int, Field(ge=0, le=100_000)] = 100
    """Children to breed. The `restarts` are the first population."""


class SoftParams(StartedParams):
    tolerance: Annotated[float, Field(ge=0, le=1)] = 1e-7
    """Stops when the objective changes by less: the mean log-likelihood for a mixture, and otherwise as a share."""


class MixtureParams(SoftParams):
    covariance: Literal["full", "tied", "diagonal", "spherical"] = "full"
    """The shape of the components; `tied` gives them all one full matrix."""


class FuzzyParams(SoftParams):
    fuzziness: Annotated[float, Field(ge=1.01, le=10)] = 2
    """The power of the memberships. Near 1, they are nearly hard."""


class PamParams(WithK):
    max_iterations: Iterations = 100
    """The most passes over all candidate swaps."""


class ClaraParams(WithK):
    samples: Annotated[int, Field(ge=1, le=1000)] = 5
    """Samples to run PAM on."""
    sample_size: Annotated[int, Field(ge=1, le=20_000)] | None = None
    """Rows in each. By default 40 + 2k."""

    def check(self, shape: Shape) -> None:
        if self.sample_size is not None and self.sample_size < self.k:
            raise InvalidInput(f"sample_size must be at least k, which is {self.k}", "params.sample_size")


class ClaransParams(WithK):
    restarts: Annotated[int, Field(ge=1, le=1000)] = 2
    """Searches from random medoids."""
    max_failures: Annotated[int, Field(ge=1, le=10**12)] | None = None
    """Random swaps in a row that must fail to end a search. By default 1.25% of k(n − k), and at least 250."""


class SomParams(Params):
    rows: Annotated[int, Field(ge=1, le=200)] = 3
    """Rows of units in the map."""
    columns: Annotated[int, Field(ge=1, le=200)] = 3
    """Columns of units."""
    epochs: Annotated[int, Field(ge=1, le=100_000)] | None = None
    """Samples to draw, in multiples of the rows. By default enough for 2,000 a unit. A weighted row counts as its
    multiple of the least weight, until the rows number 2,000 a unit."""


def _center_passes(shape: Shape, params: StartedParams) -> Estimate:
    flops = 60.0 * shape.rows * params.k * shape.features * (1 + getattr(params, "generations", 0) / 10)
    return Estimate(flops, shape.rows * (4 * shape.features + 48))


def _soft_passes(shape: Shape, params: SoftParams) -> Estimate:
    width = shape.features if getattr(params, "covariance", None) in ("full", "tied") else 2
    moments = 8 * params.k * shape.features * width * 40
    memory = shape.rows * (12 * shape.features + 12 * params.k + 48) + moments
    return Estimate(200.0 * shape.rows * params.k * shape.features * width, memory)


def _swaps(shape: Shape, _: PamParams) -> Estimate:
    return Estimate(shape.rows**2 * (3.0 * shape.features + 12), 8.0 * shape.rows * (shape.rows + shape.features + 20))


def _sampled_swaps(shape: Shape, params: ClaraParams) -> Estimate:
    size = min(shape.rows, params.sample_size or 40 + 2 * params.k)
    flops = params.samples * shape.features * (3.0 * shape.rows * params.k + 15 * size**2)
    return Estimate(flops, 8.0 * (shape.rows * (2 * shape.features + 4) + size**2))


def _random_swaps(shape: Shape, params: ClaransParams) -> Estimate:
    flops = shape.rows * max(0.05 * params.k * shape.rows, 2000) * params.restarts * (3 * shape.features + 4)
    return Estimate(flops, 8.0 * shape.rows * (2 * shape.features + params.k + 80))


def _map_steps(shape: Shape, params: SomParams) -> Estimate:
    units = params.rows * params.columns
    steps = max((params.epochs or 1) * shape.rows, 2000 * units)
    return Estimate(6.0 * steps * units * shape.features, shape.rows * (12 * shape.features + 24))


_BY_CENTERS: dict[str, Any] = {
    "family": "partitional",
    "metrics": EUCLIDEAN_METRICS,
    "takes_matrices": False,
    "takes_weights": True,
    "invariances": ("unit", "offset"),
}
_BY_MEDOIDS: dict[str, Any] = {"family": "partitional", "takes_weights": True, "invariances": ("unit", "offset")}

PARTITIONAL = [
    Algorithm(
        name="kmeans",
        rule="Alternates cluster means and nearest-centre assignment until no row moves.",
        source="Lloyd 1982; Arthur and Vassilvitskii 2007",
        complexity="O(n k d) an iteration",
        module="kume.algorithms.partitional.kmeans",
        params=StartedParams,
        estimate=_center_passes,
        **_BY_CENTERS,
    ),
    Algorithm(
        name="genetic_kmeans",
        rule="Breeds sets of centres by crossing and mutating them, and refines each child by k-means.",
        source="Krishna and Murty 1999; Gribel and Vidal 2019",
        complexity="a k-means run a generation",
        module="kume.algorithms.partitional.genetic_kmeans",
        params=GeneticParams,
        estimate=_center_passes,
        **_BY_CENTERS,
    ),
    Algorithm(
        name="gaussian_mixture",
        rule="Fits a mixture of Gaussians by expectation-maximisation; a row goes to its likeliest component.",
        source="Dempster, Laird and Rubin 1977",
        complexity="O(n k d²) an iteration",
        module="kume.algorithms.partitional.gaussian_mixture",
        params=MixtureParams,
        estimate=_soft_passes,
        **_BY_CENTERS,
    ),
    Algorithm(
        name="fuzzy_cmeans",
        rule="Alternates soft memberships and weighted means; a row goes to its largest membership.",
        source="Dunn 1973; Bezdek 1981",
        complexity="O(n k d) an iteration",
        module="kume.algorithms.partitional.fuzzy_cmeans",
        params=FuzzyParams,
        estimate=_soft_passes,
        **_BY_CENTERS,
    ),
    Algorithm(
        name="pam",
        rule="Chooses k rows as medoids, and swaps them for others while that lowers the total distance.",
        source="Kaufman and Rousseeuw 1990; Schubert and Rousseeuw 2021",
        complexity="O(n²) time a pass, and O(n²) memory",
        module="kume.algorithms.partitional.pam",
        params=PamParams,
        estimate=_swaps,
        lighter="clara",
        **_BY_MEDOIDS,
    ),
    Algorithm(
        name="clara",
        rule="Runs PAM on samples, and keeps the medoids that serve all rows best.",
        source="Kaufman and Rousseeuw 1990",
        complexity="O(n k d) a sample",
        module="kume.algorithms.partitional.clara",
        params=ClaraParams,
        estimate=_sampled_swaps,
        **_BY_MEDOIDS,
    ),
    Algorithm(
        name="clarans",
        rule="Tries random swaps of medoids, and takes any that helps.",
        source="Ng and Han 1994",
        complexity="O(n² k d), in linear memory",
        module="kume.algorithms.partitional.clarans",
        params=ClaransParams,
        estimate=_random_swaps,
        lighter="clara",
        **_BY_MEDOIDS,
    ),
    Algorithm(
        name="som",
        rule="Draws a grid of units towards the data, each pulling its neighbours; a row goes to its nearest unit.",
        source="Kohonen 1982",
        complexity="O(units × d) a sample",
        module="kume.algorithms.partitional.som",
        params=SomParams,
        estimate=_map_steps,
        sweep={"rows": [1, 2, 3], "columns": [2, 3, 5]},
        more_clusters="raise params.rows or params.columns",
        fewer_clusters="lower params.rows or params.columns",
        **_BY_CENTERS,
    ),
]
