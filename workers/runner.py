"""The process that computes. It can be killed at any moment, so it holds nothing that the database does not."""

import gc
import logging
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

from sqlalchemy import Row

from kume.algorithms.compute import progress
from kume.algorithms.compute.kernel import on_compiling
from kume.algorithms.compute.threads import use_threads
from kume.algorithms.pipeline import start
from kume.algorithms.preparation.fitted import Fitted
from kume.algorithms.report import Outcome
from kume.algorithms.specs.errors import InvalidInput
from kume.algorithms.specs.recipe import Recipe
from kume.algorithms.specs.result import Summary
from kume.algorithms.specs.table import Column, Table
from kume.store import datasets, jobs, transitions
from kume.store.database import UNAVAILABLE, Database
from kume.store.lending import BatchResults
from kume.store.problem import Problem
from kume.workers.logs import configure_logging
from kume.workers.orders import Gauge, Order

_COMPUTING_SHARE = 0.95  # the rest is scoring and storing

log = logging.getLogger(__name__)


def serve(pipe: Connection, gauge: Gauge) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a supervisor may signal every process; the slot decides
    os.nice(5)  # on a shared machine, the API must stay quick while jobs take all the rest
    configure_logging()
    database = Database()
    on_compiling(lambda busy: setattr(gauge, "compiling", busy))
    gc.freeze()
    with suppress(EOFError, ConnectionError):
        while True:
            order, gauge.has_begun = pipe.recv(), True
            try:
                with progress.reported_to(lambda done: setattr(gauge, "progress", _COMPUTING_SHARE * done)):
                    _carry_out(order, database, gauge)
            except UNAVAILABLE as error:
                log.warning("batch %s lost the database: %s", order.lease.batch_id, error)
                pipe.send("the database could not be reached, or was full")
            else:
                pipe.send(None)


def _carry_out(order: Order, database: Database, gauge: Gauge) -> None:
    use_threads(order.threads)
    recipes = [Recipe.model_validate(job.recipe) for job in order.jobs]
    try:
        dataset = datasets.get(database, order.jobs[0].dataset_id)
        table = _table(database, dataset, recipes[0].columns())
        fitted_job_id = order.jobs[0].fitted_job_id
        finish = _predictor(database, fitted_job_id, table) if fitted_job_id else start(table, recipes[0])
    except Exception as error:
        transitions.fail(database, order.lease, [job.id for job in order.jobs], _as_problem(error))
        return
    results = BatchResults(database, order.lease, len(order.jobs))
    for gauge.job, (job, recipe) in enumerate(zip(order.jobs, recipes, strict=True)):
        try:
            _store(results, order, job.id, dataset.hash, finish(recipe))
        except transitions.Superseded:
            continue
        except Exception as error:
            transitions.fail(database, order.lease, [job.id], _as_problem(error))


def _table(database: Database, dataset: Row[Any], names: list[str]) -> Table:
    return {name: Column(*column) for name, column in datasets.read_columns(database, dataset, names).items()}


def _predictor(database: Database, fitted_job_id: str, table: Table) -> Callable[[Recipe], Outcome]:
    from kume.algorithms import prediction  # imports several algorithms, which most runners never need

    job = jobs.get(database, fitted_job_id, with_result=True)
    fitted = Fitted.model_validate_json(jobs.read_preparation(database, job))
    arrays = jobs.read_arrays(
        database, job, [name for name in job.summary["arrays"] if name not in prediction.NOT_NEEDED]
    )
    model = prediction.Model(
        Summary.model_validate(job.summary),
        arrays,
        fitted,
        lambda: _table(database, datasets.get(database, job.dataset_id), fitted.features),
    )
    return partial(prediction.predict, model, table)


def _store(results: BatchResults, order: Order, job_id: str, dataset_hash: str, outcome: Outcome) -> None:
    summary = outcome.summary
    summary.job_id = job_id
    summary.provenance["dataset_hash"] = dataset_hash
    files = jobs.result_files(outcome.arrays, outcome.fitted.model_dump_json().encode())
    results.add(job_id, summary.model_dump(), files)
    log.info("job succeeded", extra={"job_id": job_id, "algorithm": summary.algorithm, "attempt": order.lease.attempt})


def _as_problem(error: Exception) -> Problem:
    if isinstance(error, UNAVAILABLE):
        raise error  # not the job's fault: it gets another attempt
    if isinstance(error, Problem):
        return error
    if isinstance(error, InvalidInput):
        return Problem(422, str(error), error.errors)
    if isinstance(error, MemoryError):
        return Problem(422, "the machine ran out of memory; use fewer rows or a lighter algorithm")
    log.error("a job failed unexpectedly", exc_info=error)
    return Problem(500, f"an internal error ({type(error).__name__}) stopped the job; the worker's log has the details")
