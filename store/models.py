"""The tables. Times are seconds since 1970 on the database's clock. A change here needs a migration."""

import secrets
import time
from typing import Any, Literal

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
)

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
UNFINISHED = ("queued", "running")
NO_KEY = ""  # the owner of what is stored before there are keys, and then the first key


class Words(TypeDecorator[str]):
    """Text that may come from a user. PostgreSQL refuses a NUL even in a comparison."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, _: Any) -> str | None:
        return value and value.replace("\0", "\ufffd")


def new_id() -> str:
    """Unguessable, and later ids sort after earlier ones."""
    return f"{time.time_ns() // 1000:014x}{secrets.token_hex(9)}"


def _column(name: str, *definition: Any, nullable: bool = False, **options: Any) -> Column[Any]:
    return Column(name, *definition, nullable=nullable, **options)


metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

bundles = Table(
    "bundles",
    metadata,
    _column("id", Words, primary_key=True),
    _column("complete", Boolean),  # false while it is being written or deleted
    _column("touched_at", Double),
    _column("holders", Integer, server_default="1"),  # its owner, and the results that borrow from it
    Index(None, "complete"),
)

chunks = Table(
    "chunks",
    metadata,
    _column("bundle_id", Words, ForeignKey("bundles.id"), primary_key=True),
    _column("name", Words, primary_key=True),
    _column("position", Integer, primary_key=True),
    _column("file_size", BigInteger),
    _column("data", LargeBinary),
)

datasets = Table(
    "datasets",
    metadata,
    _column("id", Words, primary_key=True),
    _column("owner", Words),
    _column("name", Words, nullable=True),
    _column("kind", Words),
    _column("rows", BigInteger),
    _column("columns", JSON),
    _column("truth", Words, nullable=True),
    _column("read_as", JSON),
    _column("warnings", JSON),
    _column("hash", Words),
    _column("built_in", Boolean),
    _column("bundle_id", Words, ForeignKey("bundles.id"), index=True),
    _column("created_at", Double),
    Index(None, "owner", "created_at", "id"),
)

# Holds only batches with work left, so recovery's scans stay small.
batches = Table(
    "batches",
    metadata,
    _column("id", Words, primary_key=True),
    _column("queue", Words),  # its kind, a slash, and its owner
    _column("running", Boolean),
    _column("attempt", Integer),  # rises with each claim, and fences out the claims before
    _column("failures", Integer),
    _column("due_at", Double),  # running: when the lease ends. Waiting: since when
)

jobs = Table(
    "jobs",
    metadata,
    _column("id", Words, primary_key=True),
    _column("owner", Words),
    _column("name", Words, nullable=True),
    _column("batch_id", Words, index=True),
    _column("dataset_id", Words, ForeignKey("datasets.id")),
    _column("fitted_job_id", Words, nullable=True),  # of a prediction; that job may since have been deleted
    _column("status", Words),
    _column("progress", Double),
    _column("compiling", Boolean),
    _column("attempts", Integer),
    _column("algorithm", Words),
    _column("created_at", Double),
    _column("started_at", Double, nullable=True),
    _column("finished_at", Double, nullable=True),
    _column("error", JSON(none_as_null=True), nullable=True),
    _column("params", JSON),
    _column("recipe", JSON),  # the rest of the recipe; last, since it can hold a label for each row
    Index(None, "owner", "created_at", "id"),
    Index(None, "status", "owner", "created_at", "id"),
    Index(None, "algorithm", "owner", "created_at", "id"),
    Index(None, "dataset_id", "owner", "created_at", "id"),
)

results = Table(
    "results",
    metadata,
    _column("job_id", Words, ForeignKey("jobs.id"), primary_key=True),
    _column("bundle_id", Words, ForeignKey("bundles.id"), index=True),
    _column("summary", JSON),
    _column("borrowed", JSON, server_default="{}"),  # the bundle of each file that is not in its own
    _column("model", JSON(none_as_null=True), nullable=True),  # how it labels new rows; a prediction has none
)

comparisons = Table(
    "comparisons",
    metadata,
    _column("id", Words, primary_key=True),
    _column("owner", Words),
    _column("name", Words, nullable=True),
    _column("owns_jobs", Boolean),  # false if it compares earlier jobs
    _column("cancelled", Boolean),
    _column("created_at", Double),
    Index(None, "owner", "created_at", "id"),
)

runs = Table(
    "runs",
    metadata,
    _column("comparison_id", Words, ForeignKey("comparisons.id", ondelete="CASCADE"), primary_key=True),
    _column("position", Integer, primary_key=True),
    _column("job_id", Words, ForeignKey("jobs.id", ondelete="CASCADE"), index=True),
    _column("snr_db", Double, nullable=True),
    _column("repeat", Integer, nullable=True),
    _column("baseline_job_id", Words, nullable=True),
    _column("robustness", Double, nullable=True),  # worked out when first asked for
)

idempotency_keys = Table(
    "idempotency_keys",
    metadata,
    _column("owner", Words, primary_key=True),
    _column("key", Words, primary_key=True),
    _column("request_hash", Words),
    _column("resource_id", Words, index=True),
    _column("answer", JSON),
)

api_keys = Table(
    "api_keys",
    metadata,
    _column("owner", Words, primary_key=True),
    _column("name", Words),
    _column("hash", Words, index=True),
    _column("created_at", Double),
    _column("revoked_at", Double, nullable=True),
)

sessions = Table(
    "sessions",
    metadata,
    _column("hash", Words, primary_key=True),
    _column("key_hash", Words),
    _column("expires_at", Double),
)

workers = Table("workers", metadata, _column("id", Words, primary_key=True), _column("alive_until", Double))
