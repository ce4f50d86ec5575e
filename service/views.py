"""Stored rows as the API shows them."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import numpy as np
import orjson
from sqlalchemy import Row

from kume.algorithms.specs.result import DROPPED
from kume.store import comparisons, jobs
from kume.store.database import Database
from kume.store.paging import Page

View = dict[str, Any]


def timestamp(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def job_view(job: Row[Any]) -> View:
    plain = ("id", "name", "status", "progress", "compiling", "algorithm", "params", "attempts", "error")
    times = {name: timestamp(getattr(job, name)) for name in ("created_at", "started_at", "finished_at")}
    return (
        {name: getattr(job, name) for name in plain}
        | {"dataset": job.dataset_id, "fitted_job": job.fitted_job_id}
        | times
    )


def comparison_view(comparison: Row[Any]) -> View:
    status, unfinished = comparisons.status_of(comparison), comparison.queued + comparison.running
    return {
        "id": comparison.id,
        "name": comparison.name,
        "status": status,
        "progress": comparison.progress if unfinished else 1.0,
        "runs": comparison.total,
        "runs_ended": comparison.total - unfinished,
        "created_at": timestamp(comparison.created_at),
        "started_at": timestamp(comparison.started_at),
        "finished_at": None if unfinished else timestamp(max(comparison.finished_at or 0, comparison.created_at)),
    }


def dataset_view(dataset: Row[Any]) -> View:
    plain = ("id", "name", "kind", "rows", "columns", "truth", "read_as", "warnings", "built_in")
    return {name: getattr(dataset, name) for name in plain} | {"created_at": timestamp(dataset.created_at)}


def page_view(page: Page, view: Callable[[Row[Any]], View]) -> View:
    return {"items": [view(row) for row in page.rows], "next_cursor": page.next_cursor}


def result_view(database: Database, job: Row[Any]) -> View:
    return {**job.summary, "labels": labels_view(jobs.read_arrays(database, job, ["labels"])["labels"])}


def labels_view(labels: np.ndarray) -> orjson.Fragment:
    text = orjson.dumps(labels, option=orjson.OPT_SERIALIZE_NUMPY)
    # No other label holds this text, and editing it is far quicker than making a list of a million objects.
    return orjson.Fragment(text.replace(str(DROPPED).encode(), b"null"))
