"""From a comparison's request to its queued jobs."""

import hashlib
from collections.abc import Callable
from typing import Any

import pydantic_core
from sqlalchemy import Connection

from kume.algorithms.comparison.expansion import PlannedRun, batches, expand, runs_per_dataset
from kume.algorithms.specs.errors import InvalidInput
from kume.service.comparisons.schemas import ComparisonRequest
from kume.service.comparisons.views import comparison_view
from kume.service.context import Context
from kume.service.jobs.submission import check_room
from kume.service.settings import service_settings
from kume.service.views import View
from kume.store import comparisons, datasets, idempotency, jobs, recipes, transitions
from kume.store.comparisons import NewRun
from kume.store.idempotency import Key
from kume.store.problem import Problem
from kume.store.transitions import NewJob
from kume.workers.stored import dataset_of


def submit_comparison(context: Context, request: ComparisonRequest, key: Key | None) -> View:
    def create() -> View:
        plan = [] if request.jobs else _plan(context, request)
        _check_size(len(request.jobs or ()))
        lists = {name: each for name in ("truth", "weights") if isinstance(each := getattr(request, name), list)}
        with recipes.sharing(context.database, lists, len(plan)) as (connection, shared):

            def job_of(run: PlannedRun) -> NewJob:
                return NewJob(run.dataset, run.recipe.model_dump(exclude=set(lists)) | shared)

            runs = _earlier_runs(connection, request.jobs) if request.jobs else _enqueue(connection, plan, job_of)
            row = comparisons.add(connection, request.name, not request.jobs, runs)
            answer = idempotency.remember(connection, key, comparison_view(row))
        context.broker.wake_workers()
        return answer

    return idempotency.once(context.database, key, create)


def _check_size(runs: int) -> None:
    if runs > (limit := service_settings().max_comparison_runs):
        raise InvalidInput(
            f"this comes to {runs:,} runs, and KUME_MAX_COMPARISON_RUNS is {limit:,}; "
            "use fewer datasets, settings, noise levels or repeats"
        )


def _plan(context: Context, request: ComparisonRequest) -> list[PlannedRun]:
    database, names = context.database, dict.fromkeys(request.datasets or ())
    _check_size(len(names) * runs_per_dataset(request))
    stored = {name: dataset_of(database, datasets.get(database, name)) for name in names}
    return expand(request, stored, context.worker_settings.job_memory_limit)


def _enqueue(connection: Connection, plan: list[PlannedRun], job_of: Callable[[PlannedRun], NewJob]) -> list[NewRun]:
    check_room(connection, len(plan))
    for dataset_id in sorted({run.dataset for run in plan}):
        datasets.hold(connection, dataset_id)
    job_ids = [""] * len(plan)
    for position, run in enumerate(plan):
        if run.refusal:
            problem = Problem(422, str(run.refusal), run.refusal.errors)
            job_ids[position] = transitions.refuse(connection, job_of(run), problem)
    for positions in batches(plan):
        rows = transitions.enqueue(
            connection, transitions.COMPARISONS_QUEUE, [job_of(plan[position]) for position in positions]
        )
        for position, row in zip(positions, rows, strict=True):
            job_ids[position] = row.id
    return [
        NewRun(job_id, run.snr_db, run.repeat, None if run.baseline is None else job_ids[run.baseline])
        for job_id, run in zip(job_ids, plan, strict=True)
    ]


def _earlier_runs(connection: Connection, job_ids: list[str]) -> list[NewRun]:
    """A job with added noise is paired with the listed job that differs from it only in that, and in its seed."""
    found = [jobs.hold(connection, job_id) for job_id in dict.fromkeys(job_ids)]

    def setting(job: Any, recipe: recipes.Fields) -> bytes:
        noiseless = recipe | {"seed": 0, "preprocess": recipe["preprocess"] | {"snr_db": None}}
        return hashlib.sha256(pydantic_core.to_json([job.dataset_id, dict(sorted(noiseless.items()))])).digest()

    described = [
        (job.id, recipe["preprocess"]["snr_db"], setting(job, recipe))
        for job, recipe in zip(found, recipes.whole(connection, found), strict=True)
    ]
    clean = {same: job_id for job_id, level, same in described if level is None}
    return [
        NewRun(job_id, level, None, None if level is None else clean.get(same)) for job_id, level, same in described
    ]
