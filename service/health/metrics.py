"""The figures that Prometheus collects."""

import statistics
from collections.abc import Iterator
from typing import get_args

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from kume.store import census
from kume.store.database import Database
from kume.store.models import Status

_RECENT_JOBS = 1000


class Metrics(Collector):
    def __init__(self, database: Database) -> None:
        self._database = database

    def collect(self) -> Iterator[Metric]:
        counts = census.jobs_by_status(self._database)
        by_status = GaugeMetricFamily("kume_jobs", "Stored jobs.", labels=["status"])
        for status in get_args(Status):
            by_status.add_metric([status], counts.get(status, 0))
        yield by_status
        yield GaugeMetricFamily(
            "kume_live_workers", "Workers heard from within a lease.", census.live_workers(self._database)
        )
        timings = census.recent_timings(self._database, _RECENT_JOBS)
        for column, name in enumerate(("queue_wait", "run")):
            family = GaugeMetricFamily(
                f"kume_{name}_seconds", f"Over the newest {_RECENT_JOBS} successful jobs.", labels=["quantile"]
            )
            if timings:
                percentiles = statistics.quantiles([row[column] for row in timings] * 2, n=100, method="inclusive")
                for percent in (50, 90, 99):
                    family.add_metric([str(percent / 100)], percentiles[percent - 1])
            yield family
