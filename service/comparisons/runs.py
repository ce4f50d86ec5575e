"""A comparison's runs as they stand, with their labels at hand."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
from sqlalchemy import Row

from kume.algorithms.evaluation.agreement import adjusted_rand, contingency
from kume.algorithms.specs.result import DROPPED
from kume.service.views import View
from kume.store import comparisons, jobs
from kume.store.database import UNAVAILABLE, Database

Run = Row[Any]


def is_trivial(run: Run) -> bool:
    """One cluster, or every row on its own: such a partition survives any noise."""
    summary = run.summary
    one_cluster = summary["n_clusters"] == 1 and summary["n_noise"] <= 0.1 * summary["clusters"][0]["size"]
    return bool(
        one_cluster
        or summary["n_clusters"] == 0
        or summary["n_clusters"] >= 0.9 * (run.rows - summary["n_dropped"] - summary["n_noise"])
    )


class Runs:
    def __init__(self, database: Database, comparison_id: str) -> None:
        self.all = comparisons.runs_of(database, comparison_id)
        self._by_id = {run.id: run for run in self.all}

        @lru_cache(maxsize=max(2, 50_000_000 // max((run.rows for run in self.all), default=1)))
        def labels(job_id: str) -> np.ndarray:
            return jobs.read_arrays(database, self._by_id[job_id], ["labels"])["labels"]

        self.labels = labels
        self.robustness = {run.id: run.robustness for run in self.all if run.robustness is not None}
        if fresh := {run.id: self.agreement(run, clean) for run in self.all if (clean := self._unscored_baseline(run))}:
            self.robustness |= fresh
            with suppress(*UNAVAILABLE):  # it only saves working them out again
                comparisons.keep_robustness(database, comparison_id, fresh)

    def agreement(self, one: Run, other: Run) -> float:
        labels, others = self.labels(one.id), self.labels(other.id)
        both = (labels != DROPPED) & (others != DROPPED)
        return adjusted_rand(contingency(labels[both], others[both])) if both.any() else 0.0

    def noisy_runs_of(self, clean: Run) -> Sequence[Run]:
        return [run for run in self.all if run.baseline_job_id == clean.id and run.id in self.robustness]

    def view(self, run: Run) -> View:
        outcome = {name: (run.summary or {}).get(name) for name in ("n_clusters", "n_noise", "scores", "cost")}
        return {
            "job_id": run.id,
            "dataset": run.dataset_id,
            "algorithm": run.algorithm,
            "params": run.summary["params"] if run.summary else run.params,
            "snr_db": run.snr_db,
            "repeat": run.repeat,
            "seed": run.recipe["seed"],
            "status": run.status,
            "error": run.error,
            "robustness": self.robustness.get(run.id),
        } | outcome

    def _unscored_baseline(self, run: Run) -> Run | None:
        clean = self._by_id.get(run.baseline_job_id)
        return (
            clean
            if run.robustness is None and run.summary and clean and clean.summary and not is_trivial(clean)
            else None
        )
