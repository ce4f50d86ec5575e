"""One task, done by kume and by each of its peers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sklearn.metrics import adjusted_rand_score

from algorithms.arrays import Floats
from algorithms.report import Outcome


class Peer(NamedTuple):
    name: str
    run: Callable[[Floats], Any]
    # Compares kume's outcome with the peer's answer, outside the timing: whether they agree, and how.
    check: Callable[[Outcome, Any], tuple[bool, str]]


@dataclass
class Race:
    task: str
    rows: int
    features: int
    algorithm: str
    params: dict[str, Any] | Callable[[Floats], dict[str, Any]]
    peers: list[Peer]
    target: float | None = 2
    groups: int = 20
    fields: dict[str, Any] = field(default_factory=dict)
    shape_data: Callable[[Floats], Any] = lambda points: points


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
