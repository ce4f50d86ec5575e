"""A result records the kind of model that labels its new rows.

Results of schema 0002 show their kind only by the names of their arrays.
"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_ROWS_AT_ONCE = 200


def upgrade() -> None:
    op.add_column("results", sa.Column("model", sa.JSON(none_as_null=True), nullable=True))
    results = sa.table("results", sa.column("job_id"), sa.column("summary", sa.JSON), sa.column("model", sa.JSON))
    setting = sa.update(results).where(results.c.job_id == sa.bindparam("job")).values(model=sa.bindparam("found"))
    page = sa.select(results.c.job_id, results.c.summary).order_by(results.c.job_id).limit(_ROWS_AT_ONCE)
    connection, last = op.get_bind(), ""
    while rows := connection.execute(page.where(results.c.job_id > last)).all():
        fits = [row for row in rows if "fitted_job" not in row.summary["model"]]
        if fits:
            connection.execute(setting, [{"job": row.job_id, "found": _model(row.summary)} for row in fits])
        last = rows[-1].job_id


def _model(summary: dict[str, Any]) -> dict[str, Any]:
    algorithm = summary["model"].get("chosen", summary)["algorithm"]  # `auto` records what it ran
    kind, settings, references = _kind(summary["arrays"], summary["model"].get("resolved", summary["params"]), summary)
    return {"algorithm": algorithm, "kind": kind, "settings": settings, "references": references}


def _kind(arrays: list[str], params: dict[str, Any], summary: dict[str, Any]) -> tuple[str, dict[str, Any], str | None]:
    if "splits" in arrays:
        return "splits", {}, None
    if "subcluster_centers" in arrays:
        return "subclusters", {}, None
    if "covariances" in arrays:
        return "full_mixture" if params["covariance"] in ("full", "tied") else "diagonal_mixture", {}, None
    if "centers" in arrays:
        return "centers", {}, None
    if "medoids" in arrays:
        return "medoids", {}, "medoids"
    if "core_rows" in arrays:
        return "cores", {"eps": params["eps"]}, "core_rows"
    if "reaches" in arrays:
        return "reaches", {}, "labels"
    if params.get("outliers") == "noise":
        return "contours", {"q": params["q"], "level": summary["model"]["rho"]}, "labels"
    return "nearest_rows", {}, "labels"
