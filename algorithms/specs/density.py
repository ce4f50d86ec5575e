from typing import Annotated, Literal

from pydantic import Field

from kume.algorithms.specs.algorithm import (
    EUCLIDEAN_METRICS,
    Algorithm,
    Estimate,
    Iterations,
    NeighborCount,
    Params,
    Positive,
    ScaledDefault,
    Shape,
)
from kume.algorithms.specs.graph import neighbor_search


class DbscanParams(ScaledDefault):
    eps: Positive | None = None
    """The radius of a neighbourhood. By default, the one at which nine rows in ten are core rows."""
    min_samples: NeighborCount = 5
    """Rows within `eps`, itself included, that make a row a core row. With weights, their total weight."""


class HdbscanParams(Params):
    min_samples: NeighborCount = 5
    """A row's core distance reaches this many rows, itself included. With weights, this total weight."""
    min_size: Annotated[int, Field(ge=2, le=10**9)] | None = None
    """The smallest cluster. By default √n, and at least 5. With weights, both it and n are total weights."""


class MeanShiftParams(ScaledDefault):
    bandwidth: Positive | None = None
    """The radius of the window. By default the mean distance to the (0.3 n)-th neighbour."""
    seeds: Literal["rows", "bins"] | None = None
    """Starts from every row, or from the mean of each grid cell of that width. By default bins above 2,000 rows."""
    max_iterations: Iterations = 300
    """The most steps for one seed."""


def _windows(shape: Shape, params: MeanShiftParams) -> Estimate:
    seeds = shape.rows if params.seeds == "rows" else min(shape.rows, 3.0 ** min(shape.features + 3, 30))
    return Estimate(60.0 * seeds * shape.rows * shape.features, shape.rows * (48 * shape.features + 64))


_FACTORS = {"default_factor": [0.4, 0.5, 0.65, 0.8, 1.0, 1.25, 1.5, 2.0]}

DENSITY = [
    Algorithm(
        name="dbscan",
        family="density",
        rule="Joins core rows within eps of each other; other rows join their nearest core within eps, or are noise.",
        source="Ester, Kriegel, Sander and Xu 1996",
        complexity="O(n log n) in low dimension, O(n² d) in high",
        takes_weights=True,
        module="kume.algorithms.density.dbscan",
        params=DbscanParams,
        estimate=neighbor_search,
        sweep=_FACTORS,
        more_clusters="lower params.eps",
        fewer_clusters="raise params.eps",
    ),
    Algorithm(
        name="hdbscan",
        family="density",
        rule="Follows DBSCAN through every eps, and keeps the clusters that last longest.",
        source="Campello, Moulavi and Sander 2013",
        complexity="that of the spanning tree",
        takes_weights=True,
        module="kume.algorithms.density.hdbscan",
        params=HdbscanParams,
        estimate=neighbor_search,
        cut_params=("min_size",),
        sweep={"min_size": [5, 10, 20, 40, 80, None]},
        more_clusters="lower params.min_size",
        fewer_clusters="raise params.min_size",
        less_noise="lower params.min_size or params.min_samples",
    ),
    Algorithm(
        name="mean_shift",
        family="density",
        rule="Moves each seed to the mean of its window until it rests; a row goes to its nearest such mode.",
        source="Fukunaga and Hostetler 1975; Comaniciu and Meer 2002",
        complexity="O(seeds × n d) an iteration",
        takes_weights=True,
        module="kume.algorithms.density.mean_shift",
        params=MeanShiftParams,
        estimate=_windows,
        metrics=EUCLIDEAN_METRICS,
        takes_matrices=False,
        invariances=("unit", "offset"),
        sweep={"default_factor": [0.25, 0.35, 0.5, 0.7, 1.0, 1.4]},
        more_clusters="lower params.bandwidth",
        fewer_clusters="raise params.bandwidth",
    ),
]
