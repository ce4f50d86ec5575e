"""From a request to a queued job."""

from typing import Any

from algorithms.specs.errors import InvalidInput
from algorithms.specs.recipe import Recipe
from algorithms.specs.table import ColumnInfo
from algorithms.specs.validation import resolve
from service.context import Context
from service.ingestion import NewDataset, from_rows
from service.schemas import JobRequest
from service.views import View, job_view
from store import bundles, datasets, idempotency, transitions
from store.idempotency import Key
from workers.broker import JOBS_QUEUE


def submit_job(context: Context, request: JobRequest, key: Key | None) -> View:
    return idempotency.once(context.database, key, lambda: _submit(context, request, key))


def _submit(context: Context, request: JobRequest, key: Key | None) -> View:
    database = context.database
    recipe = Recipe.model_construct(
        request.model_fields_set, **{name: getattr(request, name) for name in Recipe.model_fields}
    )
    if request.data is not None:
        inline: NewDataset = from_rows(request.data, request.kind)
        job = new_job(context, recipe, inline.fields, request.name)
        with bundles.writing(database, inline.files) as (connection, bundle_id):
            datasets.add(connection, inline.fields | {"bundle_id": bundle_id})
            (row,) = transitions.enqueue(connection, JOBS_QUEUE, [job])
            answer = idempotency.remember(connection, key, job_view(row))
    else:
        job = new_job(context, recipe, datasets.get(database, request.dataset or "")._asdict(), request.name)
        with database.write() as connection:
            datasets.hold(connection, job.dataset_id)
            (row,) = transitions.enqueue(connection, JOBS_QUEUE, [job])
            answer = idempotency.remember(connection, key, job_view(row))
    context.broker.publish(row.batch_id, JOBS_QUEUE)
    return answer


def new_job(context: Context, recipe: Recipe, dataset: dict[str, Any], name: str | None) -> transitions.NewJob:
    """Refuses whatever the recipe and the dataset's metadata show to be impossible."""
    if "kind" in recipe.model_fields_set and recipe.kind != dataset["kind"]:
        raise InvalidInput(f"this dataset was stored as {dataset['kind']}; upload it with ?kind={recipe.kind}", "kind")
    truth = dataset["truth"] if recipe.truth is None else recipe.truth
    recipe = recipe.model_copy(update={"kind": dataset["kind"], "truth": truth})
    columns = [ColumnInfo(**column) for column in dataset["columns"]]
    recipe = resolve(recipe, dataset["rows"], columns, context.worker_settings.job_memory_limit)
    return transitions.NewJob(dataset["id"], recipe.model_dump(), name)
