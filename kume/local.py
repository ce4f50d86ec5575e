"""Clustering in this process: no server, and no database."""

import io
import os
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import IO, Any, cast

import numpy as np

from kume.algorithms import model_file
from kume.algorithms.compute.run import Run
from kume.algorithms.engine import start
from kume.algorithms.fit import Fit
from kume.algorithms.prediction import Predictor
from kume.algorithms.settings import compute_settings
from kume.algorithms.specs.errors import InvalidInput
from kume.algorithms.specs.outcome import Outcome, Trained
from kume.algorithms.specs.recipe import Recipe
from kume.algorithms.specs.result import Summary
from kume.algorithms.specs.table import Dataset
from kume.algorithms.specs.validation import resolve, resolve_prediction
from kume.display import ProgressBar
from kume.inputs import index_of, job_request, read_dataset, with_weights
from kume.result import Result
from kume.tables.limits import table_limits
from kume.tables.sources import plain


def cluster(
    data: Any = None,
    algorithm: str = "auto",
    *,
    dataset: str | None = None,
    reading: Mapping[str, Any] | None = None,
    threads: int | None = None,
    **keywords: Any,
) -> Result:
    """Clusters the rows of `data`: an array, a pandas, Polars or Arrow table, rows as lists or dicts, or a file's path.

    Each keyword is a field of `POST /jobs`, such as `truth`, `features`, `weights`, `preprocess` or `seed`; or else a
    parameter of the algorithm, such as `k`. `dataset` names a built-in dataset in place of `data`, and `reading` holds
    the options for reading a table. Bad input raises `InvalidInput`.

    >>> cluster([[5, 6], [2, 3], [4, 1], [8, 5], [11, 9]], "kmeans", k=2).labels
    array([0, 0, 0, 1, 1], dtype=int32)
    """

    def work() -> Result:
        table = read_dataset(data, dataset, keywords.get("kind", "table"), reading)
        table, weights = with_weights(table, keywords.get("weights"))
        request = job_request(algorithm, keywords | {"weights": weights})
        request.pop("name", None)  # it only labels a stored job
        recipe = resolve(Recipe.parse(request), table, compute_settings().job_memory_limit)
        return FittedResult(start(table, recipe)(recipe), table, index_of(data), threads)

    return run_here(work, threads, str(algorithm))


def load(file: str | os.PathLike[str] | IO[bytes]) -> Result:
    """Reads a model file, from `Result.save` or `GET /jobs/{id}/model`. Nothing in it is ever run as code."""
    if isinstance(file, str | os.PathLike):
        with Path(file).open("rb") as opened:
            return load(opened)
    result = LoadedResult(model_file.read(file, table_limits().max_unpacked_size))
    try:
        run_here(lambda: result.predictor.check(), None, "loading")
    except (ValueError, LookupError, TypeError) as error:
        raise model_file.damaged(error) from None
    return result


def unpickled(model: bytes, prediction: tuple[Any, np.ndarray] | None, index: Any, warnings: Sequence[str]) -> Result:
    result = cast(LoadedResult, load(io.BytesIO(model)))
    if prediction:
        result.shown = Summary.model_validate(prediction[0]), {"labels": prediction[1]}
    result._index, result._reading_warnings = index, warnings
    return result


def run_here[Answer](work: Callable[[], Answer], threads: int | None, title: str) -> Answer:
    """As one run of the engine, with a progress bar if it takes long."""
    if threads is not None and not (isinstance(threads, int | np.integer) and threads >= 1):
        raise InvalidInput("threads must be a whole number, 1 or more", "threads")
    with ProgressBar(title) as bar:
        return Run(threads and int(threads)).call(work, lambda run: bar.show(run.progress, compiling=run.compiling > 0))


class _LocalResult(Result):
    """One that predicts in this process."""

    _threads: int | None = None

    @abstractmethod
    def _trained(self) -> Trained: ...

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor(self._trained())

    def predict(self, data: Any, *, truth: Any = None, reading: Mapping[str, Any] | None = None) -> Result:
        def work() -> Result:
            table = read_dataset(data, None, "table", reading)
            checked = Recipe.parse({"truth": plain(truth)}).truth
            fit = self.predictor.predict(table, resolve_prediction(self.predictor.recipe, checked, table))
            return PredictedResult(fit, table, index_of(data), self._threads, self)

        return run_here(work, self._threads, "predicting")


class FittedResult(_LocalResult):
    def __init__(self, fit: Fit, dataset: Dataset, index: Any = None, threads: int | None = None) -> None:
        super().__init__(index, dataset.warnings)
        self._fit, self._dataset, self._threads = fit, dataset, threads
        self._fields: dict[str, Any] = {"n_clusters": fit.n_clusters, "cost": fit.cost}

    def _field(self, name: str) -> Any:
        if name not in self._fields:
            self._fields[name] = run_here(lambda: getattr(self._fit, name), self._threads, "scoring")
        return self._fields[name]

    def _arrays(self) -> Mapping[str, np.ndarray]:
        return self._fit.arrays

    def _summary(self) -> Summary:
        return run_here(self._fit.summary, self._threads, "scoring")

    def _table(self) -> tuple[Dataset, list[str]]:
        return self._dataset, self._fit.recipe.features or []

    def _trained(self) -> Trained:
        return self._fit.trained()

    def _write(self, file: IO[bytes]) -> None:
        model_file.write(Outcome(self._summary(), self._trained()), file)


class PredictedResult(FittedResult):
    """It predicts, and is saved, as the result that it came from."""

    def __init__(self, fit: Fit, dataset: Dataset, index: Any, threads: int | None, origin: Result) -> None:
        super().__init__(fit, dataset, index, threads)
        self._origin = origin

    def predict(self, data: Any, *, truth: Any = None, reading: Mapping[str, Any] | None = None) -> Result:
        return self._origin.predict(data, truth=truth, reading=reading)

    def _write(self, file: IO[bytes]) -> None:
        self._origin._write(file)


class LoadedResult(_LocalResult):
    def __init__(self, outcome: Outcome) -> None:
        super().__init__()
        self._outcome = outcome
        self.shown: tuple[Summary, Mapping[str, np.ndarray]] = outcome.summary, outcome.trained.arrays

    def _arrays(self) -> Mapping[str, np.ndarray]:
        return self.shown[1]

    def _summary(self) -> Summary:
        return self.shown[0]

    def _table(self) -> tuple[Dataset, list[str]]:
        raise InvalidInput("a model file holds no table to draw; predict the table's rows, and plot that result")

    def _trained(self) -> Trained:
        return self._outcome.trained

    def _write(self, file: IO[bytes]) -> None:
        model_file.write(self._outcome, file)
