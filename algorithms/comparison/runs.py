"""A comparison's runs as they stand, and how far their labels agree."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from kume.algorithms.evaluation.agreement import adjusted_rand, contingency
from kume.algorithms.specs.result import DROPPED
from kume.algorithms.specs.table import Dataset

type Record = dict[str, Any]

_CACHED_LABELS = 50_000_000
_SHOWN = ("n_clusters", "n_noise", "scores", "cost")


def brief_summary(summary: Record, rows: int) -> Record:
    """The little that a comparison needs of a run's summary."""
    clusters, noise = summary["n_clusters"], summary["n_noise"]
    clustered = rows - summary["n_dropped"] - noise
    # One cluster, or nearly every row on its own: no noise can change such a partition.
    is_trivial = clusters == 0 or (clusters == 1 and noise <= 0.1 * clustered) or clusters >= 0.9 * clustered
    return {name: summary[name] for name in ("params", *_SHOWN)} | {"is_trivial": is_trivial}


class Run(NamedTuple):
    id: str
    dataset: str
    data_key: str  # equal for runs on the same rows, even if those were stored twice
    rows: int
    algorithm: str
    params: dict[str, Any]  # as they were asked for
    weights: str | list[float] | None
    seed: int
    snr_db: float | None
    repeat: int | None
    baseline_id: str | None  # for a noisy run, the same setting's clean run
    status: str
    error: Record | None
    summary: Record  # from `brief_summary`; empty until the run has succeeded


class Runs:
    def __init__(
        self,
        runs: Sequence[Run],
        labels_of: Callable[[Run], np.ndarray],
        dataset_of: Callable[[str], Dataset],
        known_robustness: Mapping[str, float] = frozendict(),
    ) -> None:
        """`known_robustness` has, by run, what an earlier look at the same comparison worked out."""
        self.all, self._dataset_of = runs, dataset_of
        self.succeeded = {run.id: run for run in runs if run.summary}
        most_rows = max((run.rows for run in runs), default=1)
        self.labels = lru_cache(max(2, _CACHED_LABELS // most_rows))(lambda run_id: labels_of(self.succeeded[run_id]))
        self.robustness = dict(known_robustness)
        self.noisy_runs_of: dict[str, list[Run]] = {}  # by the id of their clean run
        for run in self.succeeded.values():
            if (clean := self.succeeded.get(run.baseline_id or "")) and not clean.summary["is_trivial"]:
                self.noisy_runs_of.setdefault(clean.id, []).append(run)
                if run.id not in self.robustness:
                    self.robustness[run.id] = self.agreement(run, clean)

    def agreement(self, one: Run, other: Run) -> float:
        """The adjusted Rand index, over the rows that neither run dropped. Weights count if both had the same."""
        labels, others = self.labels(one.id), self.labels(other.id)
        both = (labels != DROPPED) & (others != DROPPED)
        weights = self.weights(one) if one.weights == other.weights else None
        if not both.any():
            return 0.0
        return adjusted_rand(contingency(labels[both], others[both], None if weights is None else weights[both]))

    def weights(self, run: Run) -> np.ndarray | None:
        if isinstance(run.weights, str):
            return self._dataset_of(run.dataset).read([run.weights])[run.weights].values
        return None if run.weights is None else np.array(run.weights, np.float64)

    def record(self, run: Run) -> Record:
        """A run as the API shows it."""
        return {
            "job_id": run.id,
            "dataset": run.dataset,
            "algorithm": run.algorithm,
            "params": run.summary.get("params", run.params),
            "snr_db": run.snr_db,
            "repeat": run.repeat,
            "seed": run.seed,
            "status": run.status,
            "error": run.error,
            "robustness": self.robustness.get(run.id),
        } | {name: run.summary.get(name) for name in _SHOWN}
