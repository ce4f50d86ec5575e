"""The process that computes. It can be killed at any moment, so it holds nothing that the database does not."""

import gc
import logging
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection

from kume.algorithms.compute.run import Run
from kume.algorithms.engine import start
from kume.algorithms.fit import Fit
from kume.algorithms.prediction import Predictor
from kume.algorithms.specs.errors import InvalidInput
from kume.algorithms.specs.outcome import kept_arrays
from kume.algorithms.specs.recipe import Recipe
from kume.store import datasets, jobs, transitions
from kume.store.database import UNAVAILABLE, Database
from kume.store.lending import BatchResults
from kume.store.problem import Problem
from kume.workers.logs import configure_logging
from kume.workers.orders import Gauge, Order
from kume.workers.stored import dataset_of, outcome_of

_COMPUTING_SHARE = 0.95  # the rest is scoring and storing

log = logging.getLogger(__name__)


def serve(pipe: Connection, gauge: Gauge) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a supervisor may signal every process; the slot decides
    os.nice(5)  # on a shared machine, the API must stay quick while jobs take all the rest
    configure_logging()
    database = Database()

    def show(run: Run) -> None:
        gauge.progress, gauge.compiling = _COMPUTING_SHARE * run.progress, bool(run.compiling)

    gc.freeze()
    with suppress(EOFError, ConnectionError):
        while True:
            order, gauge.has_begun = pipe.recv(), True
            try:
                Run(order.threads).call(partial(_carry_out, order, database, gauge), show)
            except UNAVAILABLE as error:
                log.warning("batch %s lost the database: %s", order.lease.batch_id, error)
                pipe.send("the database could not be reached, or was full")
            else:
                pipe.send(None)


def _carry_out(order: Order, database: Database, gauge: Gauge) -> None:
    recipes = [Recipe.model_validate(job.recipe) for job in order.jobs]
    try:
        row = datasets.get(database, order.jobs[0].dataset_id)
        dataset = dataset_of(database, row)
        finish: Callable[[Recipe], Fit]
        if fitted_job_id := order.jobs[0].fitted_job_id:
            trained = outcome_of(database, jobs.get(database, fitted_job_id, with_result=True)).trained
            finish = partial(Predictor(trained).predict, dataset)
        else:
            finish = start(dataset, recipes[0])
    except Exception as error:
        transitions.fail(database, order.lease, [job.id for job in order.jobs], _as_problem(error))
        return
    results = BatchResults(database, order.lease, len(order.jobs))
    for gauge.job, (job, recipe) in enumerate(zip(order.jobs, recipes, strict=True)):
        try:
            _store(results, order, job.id, row.hash, finish(recipe))
        except transitions.Superseded:
            continue
        except Exception as error:
            transitions.fail(database, order.lease, [job.id], _as_problem(error))


def _store(results: BatchResults, order: Order, job_id: str, dataset_hash: str, fit: Fit) -> None:
    summary = fit.summary()
    summary.job_id = job_id
    summary.provenance["dataset_hash"] = dataset_hash
    files = jobs.result_files(kept_arrays(fit.arrays), fit.prepared.preparation.model_dump_json().encode())
    model = fit.saved_model and fit.saved_model.model_dump()
    results.add(job_id, {"summary": summary.model_dump(), "model": model}, files)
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
