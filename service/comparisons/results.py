"""A comparison's findings, from its stored jobs."""

from contextlib import suppress
from typing import Any

from sqlalchemy import Row

from kume.algorithms.comparison.findings import findings
from kume.algorithms.comparison.runs import Run, Runs, brief_summary
from kume.service.views import View
from kume.store import comparisons, datasets, recipes
from kume.store.database import UNAVAILABLE, Database
from kume.workers.stored import arrays_of, dataset_of


def comparison_result(database: Database, comparison: Row[Any]) -> View:
    found = findings(stored_runs(database, comparison), agreement_of_all=not comparison.owns_jobs)
    return {"comparison_id": comparison.id, "status": comparisons.status_of(comparison)} | found


def stored_runs(database: Database, comparison: Row[Any]) -> Runs:
    jobs = {job.id: job for job in comparisons.runs_of(database, comparison.id)}
    known = {job.id: job.robustness for job in jobs.values() if job.robustness is not None}
    with database.read() as connection:
        whole = recipes.whole(connection, jobs.values())
    runs = Runs(
        [_run(job, recipe, comparison) for job, recipe in zip(jobs.values(), whole, strict=True)],
        lambda run: arrays_of(database, jobs[run.id])["labels"],
        lambda dataset_id: dataset_of(database, datasets.get(database, dataset_id)),
        known,
    )
    if fresh := {job_id: value for job_id, value in runs.robustness.items() if job_id not in known}:
        with suppress(*UNAVAILABLE):  # storing them only saves working them out again
            comparisons.keep_robustness(database, comparison.id, fresh)
    return runs


def _rows_of(job: Row[Any]) -> str:
    """Earlier jobs that were sent the same rows each have a dataset of their own. One file may hold several tables."""
    return repr([job.hash, job.rows, *map(job.read_as.get, ("member", "sheet"))])


def _run(job: Row[Any], recipe: recipes.Fields, comparison: Row[Any]) -> Run:
    return Run(
        id=job.id,
        dataset=job.dataset_id,
        data_key=job.dataset_id if comparison.owns_jobs else _rows_of(job),
        rows=job.rows,
        algorithm=job.algorithm,
        params=job.params,
        weights=recipe.get("weights"),
        seed=recipe["seed"],
        snr_db=job.snr_db,
        repeat=job.repeat,
        baseline_id=job.baseline_job_id,
        status=job.status,
        error=job.error,
        summary=brief_summary(job.summary, job.rows) if job.summary else {},
    )
