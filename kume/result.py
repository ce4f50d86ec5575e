"""What clustering gives back, wherever it ran."""

import io
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, cast

import numpy as np
lazy import pandas

from kume.algorithms.specs.errors import counted
from kume.algorithms.specs.outcome import LazyArrays
from kume.algorithms.specs.result import DROPPED, Cluster, Confusion, Cost, Scores, Summary
from kume.algorithms.specs.table import Dataset
from kume.display import Printable, Report, flops_text
from kume.files import replacing
lazy from kume.local import unpickled
lazy from kume.plots.job import job_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_CLUSTERS_SHOWN = 15


class Result(Printable, ABC):
    """Its attributes are the fields of `GET /jobs/{id}/result`. Describing and scoring wait until they are read."""

    def __init__(self, index: Any = None, reading_warnings: Sequence[str] = ()) -> None:
        self._index, self._reading_warnings = index, reading_warnings

    @cached_property
    def labels(self) -> np.ndarray:
        """One for each row. Clusters count from 0 by first appearance; noise is −1, and a row left out is −2."""
        return self._arrays()["labels"].copy()

    @cached_property
    def arrays(self) -> Mapping[str, np.ndarray]:
        """Particular to the algorithm, such as `centers` or `linkage`. Each is a copy, so it is yours to change."""
        return LazyArrays(arrays := self._arrays(), lambda name: arrays[name].copy())

    @property
    def algorithm(self) -> str:
        return cast(str, self._field("algorithm"))

    @property
    def params(self) -> dict[str, Any]:
        """Every value used, with defaults resolved."""
        return cast(dict[str, Any], self._field("params"))

    @property
    def features(self) -> list[str]:
        return cast(list[str], self._field("features"))

    @property
    def dimensions(self) -> dict[str, int]:
        """Of each feature that is a vector."""
        return cast(dict[str, int], self._field("dimensions"))

    @property
    def n_clusters(self) -> int:
        return cast(int, self._field("n_clusters"))

    @property
    def n_noise(self) -> int:
        return cast(int, self._field("n_noise"))

    @property
    def n_dropped(self) -> int:
        """Rows left out, for a missing value or a weight of 0."""
        return cast(int, self._field("n_dropped"))

    @property
    def clusters(self) -> list[Cluster]:
        """The 100 largest, each with its size, centre and rule."""
        return cast(list[Cluster], self._field("clusters"))

    @property
    def scores(self) -> Scores:
        return cast(Scores, self._field("scores"))

    @property
    def confusion(self) -> Confusion | None:
        """Rows by class and cluster, if there is a truth."""
        return cast(Confusion | None, self._field("confusion"))

    @property
    def cost(self) -> Cost:
        """The flops, time and memory of the algorithm alone."""
        return cast(Cost, self._field("cost"))

    @property
    def model(self) -> dict[str, Any]:
        """Figures particular to the algorithm; for `auto`, what it chose and why."""
        return cast(dict[str, Any], self._field("model"))

    @property
    def warnings(self) -> list[str]:
        """Anything surprising in reading the table or in clustering it, with what to change."""
        return [*self._reading_warnings, *self._field("warnings")]

    def to_series(self) -> pandas.Series:
        """The labels on the index of the DataFrame that was clustered. A row left out is `<NA>`."""
        labels = self._arrays()["labels"]
        return pandas.Series(pandas.arrays.IntegerArray(labels, labels == DROPPED, True), self._index, name="cluster")

    def to_dict(self) -> dict[str, Any]:
        """The whole result, as `GET /jobs/{id}/result` gives it."""
        labels = [None if label == DROPPED else label for label in self._arrays()["labels"].tolist()]
        return self._summary().model_dump() | {"labels": labels}

    @abstractmethod
    def predict(self, data: Any, *, truth: Any = None, reading: Mapping[str, Any] | None = None) -> Result:
        """Labels new rows with these clusters and this preparation. Columns are matched by name.

        One vector may stand for the fitted columns, and columns of numbers for the one fitted vector.
        """

    def plot(self, view: str = "scatter", *, x: str | None = None, y: str | None = None) -> Figure:
        """Views: `scatter`, `profiles` and, where they fit, `graph`, `dendrogram`, `contour` and `matrix`."""
        dataset, features = self._table()
        return job_figure(self._summary().model_dump(), self._arrays(), dataset, features, view, x, y)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model file that `kume.load` reads. For a prediction, that is the fitted result's."""
        with replacing(Path(path)) as file:
            self._write(file)

    def report(self) -> Report:
        summary = self._summary()
        counts = [counted(summary.n_clusters, "cluster") + " in " + counted(len(self.labels), "row")]
        counts += [f"{summary.n_noise:,} noise"] * bool(summary.n_noise)
        counts += [f"{summary.n_dropped:,} left out"] * bool(summary.n_dropped)
        heading = [f"{summary.algorithm}: {', '.join(counts)}", *filter(None, [summary.model.get("reason")])]
        largest = sorted(summary.clusters, key=lambda cluster: -cluster.size)[:_MOST_CLUSTERS_SHOWN]
        rows = [[each.label, each.size, each.rule or ""] for each in sorted(largest, key=lambda each: each.label)]
        scores = {name: summary.scores[name] for name in ("silhouette", "dbcv", "adjusted_rand")}
        cost, hidden = summary.cost, summary.n_clusters - len(rows)
        notes = [
            f"and {counted(hidden, 'smaller cluster')}" if hidden else "",
            ", ".join(f"{name} {value:.3f}" for name, value in scores.items() if value is not None),
            f"{flops_text(dict(cost))} flops, {cost.wall_seconds:.3g} s, {cost.peak_memory_bytes / 1e6:.3g} MB",
        ]
        return Report(heading, ["cluster", "size", "rule"], rows, list(filter(None, notes)), self.warnings)

    def __reduce__(self) -> tuple[Any, ...]:
        """By way of the model file, so that a pickle outlives changes to the classes here."""
        self._write(file := io.BytesIO())
        own = (self._summary().model_dump(), self._arrays()["labels"]) if "fitted_job" in self.model else None
        return unpickled, (file.getvalue(), own, self._index, self._reading_warnings)

    def _field(self, name: str) -> Any:
        """One field of the summary, which may be cheaper than all of it."""
        return getattr(self._summary(), name)

    @abstractmethod
    def _summary(self) -> Summary: ...

    @abstractmethod
    def _arrays(self) -> Mapping[str, np.ndarray]: ...

    @abstractmethod
    def _table(self) -> tuple[Dataset, list[str]]:
        """The rows that were labelled, and their own names for the features."""

    @abstractmethod
    def _write(self, file: IO[bytes]) -> None:
        """The model file."""
