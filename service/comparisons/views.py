"""Stored comparisons as the API shows them."""

from typing import Any

import numpy as np
import orjson
from sqlalchemy import Row

from kume.algorithms.specs.result import Cost, Scores
from kume.algorithms.specs.table import Column, Table
from kume.service.views import View, timestamp
from kume.store import comparisons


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


def runs_table(runs: list[View]) -> Table:
    """One row a run, with its scores and cost as columns."""
    rows = [_flat(run) for run in runs]
    return {name: _text_column([row[name] for row in rows]) for name in (rows[0] if rows else ["job_id"])}


def _flat(run: View) -> View:
    scores, cost = run.pop("scores") or {}, run.pop("cost") or {}
    run["error"] = run["error"] and run["error"]["detail"]
    return (
        run
        | {name: scores.get(name) for name in Scores.model_fields}
        | {name: cost.get(name) for name in Cost.model_fields}
    )


def _text_column(cells: list[Any]) -> Column:
    texts = ["" if cell is None else cell if isinstance(cell, str) else orjson.dumps(cell).decode() for cell in cells]
    return Column(np.arange(len(texts)), texts)
