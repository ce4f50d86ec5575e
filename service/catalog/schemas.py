from typing import Any

from pydantic import Field

from kume.algorithms.specs.recipe import Kind, MetricName
from kume.algorithms.specs.result import Documented


class AlgorithmInfo(Documented):
    name: str
    family: str
    rule: str
    source: str
    complexity: str
    inputs: list[Kind]
    metrics: list[MetricName]
    invariances: list[str]
    """Changes to the data that leave the partition as it was, under default parameters."""
    sweep: dict[str, list[Any]]
    params_schema: dict[str, Any] = Field(alias="schema")
    """The JSON Schema of `params`."""
