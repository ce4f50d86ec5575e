"""From a request to a queued job."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sqlalchemy import Connection

from kume.algorithms.specs.recipe import Kind, Recipe
from kume.algorithms.specs.table import Dataset
from kume.algorithms.specs.validation import resolve, resolve_prediction
from kume.service.context import Context
from kume.service.datasets.ingestion import from_rows
from kume.service.jobs.schemas import JobRequest, NewRows, PredictRequest
from kume.service.jobs.views import job_view
from kume.service.settings import service_settings
from kume.service.views import View
from kume.store import bundles, datasets, idempotency, jobs, transitions
from kume.store.idempotency import Key
from kume.store.problem import Problem
from kume.workers.stored import dataset_of


def submit_job(context: Context, request: JobRequest, key: Key | None) -> View:
    fields = {name: getattr(request, name) for name in Recipe.model_fields}
    recipe = Recipe.model_construct(request.model_fields_set & fields.keys(), **fields)
    memory_limit = context.worker_settings.job_memory_limit
    return _submit(context, request, request.kind, key, lambda dataset: resolve(recipe, dataset, memory_limit))


def submit_prediction(context: Context, fitted_job_id: str, request: PredictRequest, key: Key | None) -> View:
    def recipe_for(dataset: Dataset) -> Recipe:
        fitted = Recipe.model_validate(jobs.recipe_of(context.database, fitted_job_id))
        return resolve_prediction(fitted, request.truth, dataset)

    return _submit(context, request, "table", key, recipe_for, fitted_job_id)


def _submit(
    context: Context,
    rows: NewRows,
    kind: Kind,
    key: Key | None,
    recipe_for: Callable[[Dataset], Recipe],
    fitted_job_id: str | None = None,
) -> View:
    """`recipe_for` refuses what the dataset's metadata shows to be impossible, before anything is stored."""
    database = context.database

    def job_for(dataset_id: str, dataset: Dataset) -> transitions.NewJob:
        return transitions.NewJob(dataset_id, recipe_for(dataset).model_dump(), rows.name, fitted_job_id)

    @contextmanager
    def with_dataset() -> Iterator[tuple[Connection, transitions.NewJob]]:
        if rows.data is None:
            stored = datasets.get(database, rows.dataset or "")
            job = job_for(stored.id, dataset_of(database, stored))
            with database.write() as connection:
                datasets.hold(connection, job.dataset_id)
                yield connection, job
        else:
            inline = from_rows(rows.data, kind)
            job = job_for(inline.fields["id"], inline.contents)
            with bundles.writing(database, inline.files) as (connection, bundle_id):
                datasets.add(connection, inline.fields | {"bundle_id": bundle_id})
                yield connection, job

    def create() -> View:
        with with_dataset() as (connection, job):
            check_room(connection, 1)
            (row,) = transitions.enqueue(connection, transitions.JOBS_QUEUE, [job])
            answer = idempotency.remember(connection, key, job_view(row))
        context.broker.wake_workers()
        return answer

    return idempotency.once(database, key, create)


def check_room(connection: Connection, new_jobs: int) -> None:
    if (waiting := jobs.count_unfinished(connection)) + new_jobs > (limit := service_settings().max_queued_jobs):
        detail = f"{waiting:,} jobs are unfinished, and {new_jobs:,} more would pass KUME_MAX_QUEUED_JOBS, {limit:,}"
        raise Problem(429, f"{detail}; wait, or cancel some", retry_after=5)
