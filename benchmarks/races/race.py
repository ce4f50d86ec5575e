"""One task, done by kume and by each of its peers."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from sklearn.metrics import adjusted_rand_score

from benchmarks.data import size_name
from benchmarks.peer_process import call_peer
from benchmarks.peers.calls import Measured, measure
from benchmarks.report import Options
from kume import Result, cluster
from kume.algorithms.arrays import Floats
from kume.algorithms.fitting import points_of
from kume.algorithms.preparation.prepare import prepare
from kume.algorithms.specs.catalog import CATALOG
from tests.support.jobs import recipe_for, table_of


class Peer(NamedTuple):
    name: str
    run: Callable[..., Any]  # from `benchmarks.peers`, as `read` is
    # Compares kume's result with the peer's answer, outside the timing: whether they agree, and how.
    check: Callable[[Any, Any], tuple[bool, str]]
    takes: tuple[str, ...] = ()  # those of the job's parameters that it is given after the points
    read: Callable[[Any], Any] = copy  # makes plain data of its answer, in its process and outside the timing

    def measure(self, points_file: Path, params: dict[str, Any], options: Options) -> Measured:
        return call_peer(options, measure, self.run, points_file, [params[name] for name in self.takes], self.read)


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
        result = cluster(points, self.algorithm, params=params, threads=threads)
        return result.cost.wall_seconds, result

    def entry(self, points: Floats, params: dict[str, Any]) -> Callable[[], Any]:
        """The part of the job that its cost covers."""
        table = table_of(points)
        recipe, algorithm = recipe_for(self.algorithm, table, params), CATALOG[self.algorithm]
        problem, module = points_of(prepare(table, recipe), recipe), import_module(algorithm.module)
        valid = algorithm.params.model_validate(recipe.params)
        build = partial(module.build, problem, valid)
        return (lambda: module.cut(build(), valid)) if algorithm.cut_params else build


def same_labels(least: float = 1) -> Callable[[Result, Any], tuple[bool, str]]:
    def check(result: Result, labels: Any) -> tuple[bool, str]:
        index = adjusted_rand_score(result.labels, labels)
        return index >= least, "same labels" if index == 1 else f"adjusted Rand {index:.4f}"

    return check


def same_figure(name: str, tolerance: float = 1e-9) -> Callable[[Result, Any], tuple[bool, str]]:
    def check(result: Result, theirs: Any) -> tuple[bool, str]:
        gap = abs(result.model[name] / theirs - 1)
        return gap <= tolerance, f"same {name}" if gap < 1e-9 else f"{name} within {gap:.0e}"

    return check


def at_least_as_good(name: str, tolerance: float) -> Callable[[Result, Any], tuple[bool, str]]:
    """For random methods, and a figure that is better when lower."""

    def check(result: Result, theirs: Any) -> tuple[bool, str]:
        ratio = result.model[name] / theirs
        return ratio <= 1 + tolerance, f"kume's {name} is {ratio:.3f} of it"

    return check


def not_comparable(reason: str) -> Callable[[Result, Any], tuple[bool, str]]:
    return lambda *_: (True, f"answers not compared: {reason}")
