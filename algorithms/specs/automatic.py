from kume.algorithms.specs.algorithm import Algorithm, Count, Estimate, Params, Shape
from kume.algorithms.specs.graph import neighbor_search


class AutoParams(Params):
    k: Count | None = None
    """The number of clusters, if you know it."""


def _search_and_run(shape: Shape, params: AutoParams) -> Estimate:
    flops, memory = neighbor_search(shape, params)
    return Estimate(2e9 * shape.features + 2 * flops, 2 * memory + 3e7)


AUTO = Algorithm(
    name="auto",
    family="automatic",
    rule="Tries many algorithms and settings, on a sample if the input is large, and runs the most plausible.",
    source="kume's own",
    complexity="a fixed search, then that of the chosen algorithm",
    module="kume.algorithms.selection.auto",
    params=AutoParams,
    estimate=_search_and_run,
    invariances=("unit", "offset"),
    takes_weights=True,
    runs_others=True,
    sweep={},
    more_clusters="set params.k",
)
