"""One task, done by kume and by each of its peers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

from sklearn.metrics import adjusted_rand_score

from benchmarks.data import size_name
from kume.algorithms.arrays import Floats
from kume.algorithms.fitting import points_of
from kume.algorithms.preparation.prepare import prepare
from kume.algorithms.specs.catalog import CATALOG
from tests.support.jobs import Outcome, recipe_for, run, table_of


class Peer(NamedTuple):
    name: str
    run: Callable[..., Any]
    # Compares kume's outcome with the peer's answer, outside the timing: whether they agree, and how.
    check: Callable[[Any, Any], tuple[bool, str]]
    takes: tuple[str, ...] = ()  # those of the job's parameters that it is given after the points

    def entry(self, points: Floats, params: dict[str, Any]) -> Callable[[], Any]:
        return partial(self.run, points, *(params[name] for name in self.takes))


@dataclass
class Race:
    task: str
    rows: int
    features: int
    algorithm: str
    params: dict[str, Any] | Callable[[Floats], dict[str, Any]]
    peers: list[Peer]
    groups: int = 20
    shape_data: Callable[[Floats], Floats] = lambda points: points
    has_stand_in: bool = False  # no library does the task, so its peer is put together here

    @property
    def size(self) -> str:
        return size_name(self.rows, self.features)

    def params_for(self, points: Floats) -> dict[str, Any]:
        return self.params(points) if callable(self.params) else self.params

    def timed(self, points: Floats, params: dict[str, Any], threads: int) -> tuple[float, Any]:
        outcome = run(self.algorithm, points, params, threads=threads)
        return outcome.summary.cost.wall_seconds, outcome

    def entry(self, points: Floats, params: dict[str, Any]) -> Callable[[], Any]:
        """The part of the job that its cost covers."""
        table = table_of(points)
        recipe, algorithm = recipe_for(self.algorithm, table, params), CATALOG[self.algorithm]
        problem, module = points_of(prepare(table, recipe), recipe), import_module(algorithm.module)
        valid = algorithm.params.model_validate(recipe.params)
        build = partial(module.build, problem, valid)
        return (lambda: module.cut(build(), valid)) if algorithm.cut_params else build


def same_labels(least: float = 1) -> Callable[[Outcome, Any], tuple[bool, str]]:
    def check(outcome: Outcome, labels: Any) -> tuple[bool, str]:
        index = adjusted_rand_score(outcome.arrays["labels"], labels)
        return index >= least, "same labels" if index == 1 else f"adjusted Rand {index:.4f}"

    return check


def same_figure(name: str, tolerance: float = 1e-9) -> Callable[[Outcome, Any], tuple[bool, str]]:
    def check(outcome: Outcome, theirs: Any) -> tuple[bool, str]:
        gap = abs(outcome.summary.model[name] / theirs - 1)
        return gap <= tolerance, f"same {name}" if gap < 1e-9 else f"{name} within {gap:.0e}"

    return check


def at_least_as_good(name: str, tolerance: float) -> Callable[[Outcome, Any], tuple[bool, str]]:
    """For random methods, and a figure that is better when lower."""

    def check(outcome: Outcome, theirs: Any) -> tuple[bool, str]:
        ratio = outcome.summary.model[name] / theirs
        return ratio <= 1 + tolerance, f"kume's {name} is {ratio:.3f} of it"

    return check


def not_comparable(reason: str) -> Callable[[Outcome, Any], tuple[bool, str]]:
    return lambda *_: (True, f"answers not compared: {reason}")
