"""Deletes what has been kept long enough, a little at a time."""

from contextlib import suppress

from sqlalchemy import exists, select

from kume.store import comparisons, datasets, jobs, models
from kume.store.database import Database, Now
from kume.store.problem import Problem

_AT_ONCE = 200


def expire(database: Database, seconds: float) -> None:
    """A comparison goes once all its jobs are old enough; a job, once no comparison lists it; a dataset, once no job
    uses it."""
    job, run, comparison, dataset = models.jobs.c, models.runs.c, models.comparisons.c, models.datasets.c
    cutoff = Now() - seconds
    is_recent = job.finished_at.is_(None) | (job.finished_at >= cutoff)
    old_comparisons = select(comparison.id).where(
        comparison.created_at < cutoff,
        ~exists().where(run.comparison_id == comparison.id, run.job_id == job.id, is_recent),
    )
    old_jobs = select(job.id).where(
        job.created_at < cutoff, job.finished_at < cutoff, ~exists().where(run.job_id == job.id)
    )
    old_datasets = select(dataset.id).where(
        dataset.created_at < cutoff, ~dataset.built_in, ~exists().where(job.dataset_id == dataset.id)
    )
    for query, remove in (
        (old_comparisons, comparisons.remove),
        (old_jobs, jobs.remove),
        (old_datasets, datasets.remove),
    ):
        with database.read() as connection:
            found = connection.scalars(query.limit(_AT_ONCE)).all()
        for each in found:
            with suppress(Problem):  # another process was first, or it has just come into use
                remove(database, each)
