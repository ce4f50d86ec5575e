"""From a comparison's request to its queued jobs."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import pydantic_core
from sqlalchemy import Connection

from kume.algorithms.specs.catalog import CATALOG, find_algorithm
from kume.algorithms.specs.errors import InvalidInput
from kume.algorithms.specs.recipe import DataChoices, Recipe
from kume.algorithms.specs.validation import resolve
from kume.service.comparisons.schemas import ComparisonRequest, Contender
from kume.service.comparisons.views import comparison_view
from kume.service.context import Context
from kume.service.jobs.submission import check_room
from kume.service.settings import service_settings
from kume.service.views import View
from kume.store import comparisons, datasets, idempotency, jobs, transitions
from kume.store.comparisons import NewRun
from kume.store.idempotency import Key
from kume.store.problem import Problem
from kume.store.transitions import NewJob
from kume.workers.broker import COMPARISONS_QUEUE
from kume.workers.stored import dataset_of


class _Planned(NamedTuple):
    job: NewJob
    refusal: Problem | None
    snr_db: float | None
    repeat: int | None
    baseline: int  # the position of its clean run


def submit_comparison(context: Context, request: ComparisonRequest, key: Key | None) -> View:
    def create() -> View:
        plan = [] if request.jobs else list(_plan(context, request))
        _check_size(len(request.jobs or ()))
        with context.database.write() as connection:
            runs, batch_ids = (
                (_earlier_runs(connection, request.jobs), []) if request.jobs else _enqueue(connection, plan)
            )
            row = comparisons.add(connection, request.name, not request.jobs, runs)
            answer = idempotency.remember(connection, key, comparison_view(row))
        all(context.broker.publish(batch_id, COMPARISONS_QUEUE) for batch_id in batch_ids)
        return answer

    return idempotency.once(context.database, key, create)


def _check_size(runs: int) -> None:
    if runs > (limit := service_settings().max_comparison_runs):
        raise InvalidInput(
            f"this comes to {runs:,} runs, and KUME_MAX_COMPARISON_RUNS is {limit:,}; "
            "use fewer datasets, settings, noise levels or repeats"
        )


def _grid(contender: Contender) -> dict[str, list[Any]]:
    entry = find_algorithm(contender.algorithm)
    if contender.grid is not None:
        return contender.grid
    still_needs_k = entry.needs_k and not {"k", "threshold"} & contender.params.keys()
    return entry.sweep if still_needs_k or not contender.params else {}


def _plan(context: Context, request: ComparisonRequest) -> Iterator[_Planned]:
    names, levels = list(dict.fromkeys(request.datasets or ())), list(dict.fromkeys(request.snr_db))
    grids = [_grid(contender) for contender in request.algorithms]
    _check_size(
        len(names) * sum(math.prod(map(len, grid.values())) for grid in grids) * (1 + len(levels) * request.repeats),
    )
    draws = [(level, repeat) for level in levels for repeat in range(request.repeats)]
    settings = [
        (contender.algorithm, contender.params | dict(zip(grid, values, strict=True)), index)
        for index, (contender, grid) in enumerate(zip(request.algorithms, grids, strict=True))
        for values in itertools.product(*grid.values())
    ]
    for algorithm, params, index in settings:  # a misspelt parameter is the request's fault, and not one run's
        CATALOG[algorithm].params.parse(params, f"algorithms.{index}.params")

    shared = {name: getattr(request, name) for name in (*DataChoices.model_fields, "min_cluster_size")}
    position = 0
    for name in names:
        dataset, refusals = dataset_of(context.database, datasets.get(context.database, name)), []
        for algorithm, params, _ in settings:
            for level, repeat in [(None, None), *draws]:
                noise = {} if level is None else {"snr_db": level}
                drawn: dict[str, Any] = {
                    "preprocess": request.preprocess.model_copy(update=noise),
                    "seed": (request.seed + (repeat or 0)) % 2**63,
                }
                recipe = Recipe(algorithm=algorithm, params=params, **shared | drawn)
                try:
                    job, refusal = (
                        NewJob(name, resolve(recipe, dataset, context.worker_settings.job_memory_limit).model_dump()),
                        None,
                    )
                except InvalidInput as error:
                    job, refusal = NewJob(name, recipe.model_dump()), Problem(422, str(error), error.errors)
                refusals.append(refusal)
                yield _Planned(job, refusal, level, repeat, position)
            position += 1 + len(draws)
        if (
            all(refusals)
            and (first := refusals[0])
            and len({each.detail for each in refusals if each}) == 1
            and len(names) == 1
        ):
            raise first  # such as a column that does not exist


def _enqueue(connection: Connection, plan: list[_Planned]) -> tuple[list[NewRun], list[str]]:
    """Runs that differ only in their cut form one batch."""
    check_room(connection, len(plan))
    for dataset_id in sorted({planned.job.dataset_id for planned in plan}):
        datasets.hold(connection, dataset_id)
    job_ids, batch_ids = [""] * len(plan), []
    batches: dict[bytes, list[int]] = defaultdict(list)
    for position, (job, refusal, *_) in enumerate(plan):
        if refusal:
            job_ids[position] = transitions.refuse(connection, job, refusal)
            continue
        cut_params = CATALOG[job.recipe["algorithm"]].cut_params
        built = {name: value for name, value in job.recipe["params"].items() if name not in cut_params}
        batches[pydantic_core.to_json([job.dataset_id, job.recipe | {"params": built, "truth": None}])].append(position)
    # Clean runs go first, so that a partial result is useful early.
    for positions in sorted(batches.values(), key=lambda positions: plan[positions[0]].snr_db is not None):
        rows = transitions.enqueue(connection, COMPARISONS_QUEUE, [plan[position].job for position in positions])
        batch_ids.append(rows[0].batch_id)
        for position, row in zip(positions, rows, strict=True):
            job_ids[position] = row.id
    runs = [
        NewRun(job_id, planned.snr_db, planned.repeat, None if planned.snr_db is None else job_ids[planned.baseline])
        for job_id, planned in zip(job_ids, plan, strict=True)
    ]
    return runs, batch_ids


def _earlier_runs(connection: Connection, job_ids: list[str]) -> list[NewRun]:
    """A job with added noise is paired with the listed job that differs from it only in that, and in its seed."""
    found = [jobs.hold(connection, job_id) for job_id in dict.fromkeys(job_ids)]

    def setting(job: Any) -> bytes:
        recipe = jobs.whole_recipe(job)
        return pydantic_core.to_json(
            [job.dataset_id, recipe | {"seed": 0, "preprocess": recipe["preprocess"] | {"snr_db": None}}]
        )

    levels = [job.recipe["preprocess"]["snr_db"] for job in found]
    clean = {setting(job): job.id for job, level in zip(found, levels, strict=True) if level is None}
    return [
        NewRun(job.id, level, None, None if level is None else clean.get(setting(job)))
        for job, level in zip(found, levels, strict=True)
    ]
