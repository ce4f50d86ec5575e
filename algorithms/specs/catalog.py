from kume.algorithms.specs.algorithm import Algorithm
from kume.algorithms.specs.automatic import AUTO
from kume.algorithms.specs.density import DENSITY
from kume.algorithms.specs.errors import InvalidInput, listing
from kume.algorithms.specs.graph import GRAPH
from kume.algorithms.specs.hierarchical import HIERARCHICAL
from kume.algorithms.specs.partitional import PARTITIONAL

CATALOG = {
    entry.name: entry
    for entry in sorted([*GRAPH, *PARTITIONAL, *HIERARCHICAL, *DENSITY, AUTO], key=lambda entry: entry.name)
}


def find_algorithm(name: str) -> Algorithm:
    if name not in CATALOG:
        raise InvalidInput(f"there is no algorithm {name!r}; choose from: {listing(CATALOG)}", "algorithm")
    return CATALOG[name]
