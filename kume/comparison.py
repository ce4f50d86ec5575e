"""What a comparison gives back, wherever it ran; and comparing in this process."""

import zlib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from tempfile import SpooledTemporaryFile
from typing import Annotated, Any

import numpy as np
from pydantic import Field
lazy from matplotlib.figure import Figure

from kume.algorithms.comparison.expansion import PlannedRun, batches, expand
from kume.algorithms.comparison.findings import findings
from kume.algorithms.comparison.label_file import LabelFile
from kume.algorithms.comparison.runs import Record, Run, Runs, brief_summary
from kume.algorithms.comparison.study import Study
from kume.algorithms.specs.catalog import CATALOG
from kume.algorithms.specs.errors import InvalidInput, counted
from kume.algorithms.specs.recipe import Kind, Recipe
from kume.algorithms.specs.table import Dataset
from kume.display import Printable, Report, flops_text
from kume.inputs import index_of, read_dataset, with_weights
from kume.result import Result
from kume.store.problem import Problem
from kume.tables.sources import plain
lazy from kume.algorithms.compute import progress
lazy from kume.algorithms.engine import start
lazy from kume.algorithms.fit import Fit
lazy from kume.algorithms.settings import compute_settings
lazy from kume.local import FittedResult, run_here
lazy from kume.plots.comparison import comparison_figure
lazy from kume.plots.plane import PlottedJob

_LABEL_BYTES_IN_MEMORY = 32 << 20
_MOST_ERRORS_SHOWN = 3


class Comparison(Printable):
    """Its attributes are the parts of `GET /comparisons/{id}/result`, as lists of dictionaries."""

    def __init__(
        self, answer: Record, result_of: Callable[[str], Result], plotted: Callable[[str], PlottedJob] | None = None
    ) -> None:
        """Both functions take a run's `job_id`. Without `plotted`, pictures are drawn from the runs' results."""
        self._answer, self._result_of, self._plotted = answer, result_of, plotted or self._plotted_result
        self.runs: list[Record] = answer["runs"]
        self.summary: list[Record] = answer["summary"]
        self.agreement: list[Record] = answer["agreement"]
        self.recommendations: list[Record] = answer["recommendations"]

    @cached_property
    def best(self) -> Result:
        """The recommended run."""
        if not self.recommendations:
            raise InvalidInput("no run succeeded; each one's `error` in `runs` says why")
        if len(self.recommendations) > 1:
            raise InvalidInput("each dataset has its own best run: pass one of `recommendations` to `result`")
        return self.result(self.recommendations[0])

    def result(self, run: str | Mapping[str, Any]) -> Result:
        """`run` is a `job_id`, or an entry of `runs`, `summary` or `recommendations`."""
        job_id = run["job_id"] if isinstance(run, Mapping) else run
        found = next((each for each in self._answer["runs"] if each["job_id"] == job_id), None)
        if found is None:
            raise InvalidInput(f"there is no run {job_id!r}; give an entry of `runs`, or its job_id", "run")
        if found["status"] != "succeeded":
            why = found["error"]["detail"] if found["error"] else f"it is {found['status']}"
            raise InvalidInput(f"this run has no result: {why}", "run")
        return self._result_of(job_id)

    def plot(self, view: str = "partitions", *, dataset: str | None = None) -> Figure:
        """Views: `partitions`, `tradeoff`, `cost`, `clusters` and `robustness`. By default, on the first dataset."""
        return comparison_figure(self._answer, self._plotted, view, dataset)

    def to_dict(self) -> Record:
        return self._answer

    def report(self) -> Report:
        rows = [_row(best) for best in self.summary]
        unwanted = {"dataset"} if len(self.recommendations) == 1 else set()
        columns = [name for name in dict.fromkeys(name for row in rows for name in row) if name not in unwanted]
        columns = [name for name in columns if any(row.get(name, "") != "" for row in rows)]
        notes = [("" if unwanted else f"{best['dataset']}: ") + best["reason"] for best in self.recommendations]
        errors = Counter((run["algorithm"], run["error"]["detail"]) for run in self.runs if run["error"])
        warnings = [
            f"{counted(count, 'run')} of {algorithm} failed: {detail}"
            for (algorithm, detail), count in errors.most_common(_MOST_ERRORS_SHOWN)
        ]
        failed = f", of which {errors.total():,} failed" if errors else ""
        heading = counted(len(self.runs), "run") + failed + ("; each algorithm at its best:" if rows else "")
        return Report([heading], columns, [[row.get(name, "") for name in columns] for row in rows], notes, warnings)

    def _plotted_result(self, job_id: str) -> PlottedJob:
        result = self._result_of(job_id)
        return PlottedJob(result._summary().model_dump(), result._arrays(), *result._table())


def _row(best: Record) -> Record:
    """One line of the printed table. Its setting is the parameters that differ from their defaults."""
    fields = CATALOG[best["algorithm"]].params.model_fields if best["algorithm"] in CATALOG else {}
    setting = [
        f"{name}={value:.3g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in best["params"].items()
        if name in fields and name != "default_factor" and value != fields[name].default and not isinstance(value, list)
    ]
    figures = {name: best["scores"][name] for name in ("adjusted_rand", "plausibility")}
    if noisiest := min(best["robustness"], key=lambda level: level["snr_db"], default=None):
        figures[f"at {noisiest['snr_db']:g} dB"] = noisiest["mean"]
    return {
        "dataset": best["dataset"],
        "algorithm": best["algorithm"],
        "setting": ", ".join(setting),
        "clusters": best["n_clusters"],
        "flops": flops_text(best["cost"]),
        **{name: "" if value is None else f"{value:.2f}" for name, value in figures.items()},
    }


def compare(
    data: Any = None,
    algorithms: Sequence[str | Mapping[str, Any]] | None = None,
    *,
    threads: int | None = None,
    reading: Mapping[str, Any] | None = None,
    **fields: Any,
) -> Comparison:
    """Runs algorithms × settings × noise levels × repeats on `data`, which is anything that `cluster` takes.

    An algorithm is a name, which tries its default sweep, or a dictionary with `algorithm`, `params` and `grid`. Each
    keyword is a field of `POST /comparisons`, such as `truth`, `snr_db` or `repeats`. `datasets` names built-in
    datasets in place of `data`, and `kind` says that `data` is a matrix.

    >>> compare(datasets=["iris"], algorithms=["kmeans"]).best.params["k"]
    3
    """

    def work() -> Comparison:
        request = _LocalRequest.parse(plain(fields | ({} if algorithms is None else {"algorithms": algorithms})))
        if (data is None) == (request.datasets is None):
            raise InvalidInput("give either data, or datasets with built-in names", "data")
        names: list[str | None] = [*request.datasets] if request.datasets else [None]
        datasets = {name or "data": read_dataset(data, name, request.kind, reading) for name in names}
        if data is not None and hasattr(weights := fields.get("weights"), "__array__"):
            datasets["data"], column = with_weights(datasets["data"], weights)
            request.weights = column if isinstance(column, str) else request.weights
        plan = expand(request, datasets, compute_settings().job_memory_limit)
        return _LocalStudy(plan, datasets, index_of(data), threads).carry_out()

    return run_here(work, threads, "comparing")


class _LocalRequest(Study):
    datasets: Annotated[list[str], Field(min_length=1)] | None = None
    kind: Kind = "table"
    name: str | None = None  # it only labels a stored comparison


class _LocalStudy:
    """Keeps a few figures for each run, and no fit: a run's result is fitted again when it is asked for."""

    def __init__(self, plan: list[PlannedRun], datasets: dict[str, Dataset], index: Any, threads: int | None) -> None:
        self._plan = {_id(position): run for position, run in enumerate(plan)}
        self._datasets, self._index, self._threads = datasets, index, threads
        self._summaries: dict[str, Record] = {}
        self._errors = {run_id: _error(run.refusal) for run_id, run in self._plan.items() if run.refusal}
        self._prepared_as: dict[str, Recipe] = {}  # `auto` chooses its own preparation
        self._checksums: dict[str, int] = {}
        self._best_labels: dict[str, np.ndarray] = {}

    def carry_out(self) -> Comparison:
        with SpooledTemporaryFile(_LABEL_BYTES_IN_MEMORY) as file:
            labels, done = LabelFile(file), len(self._errors)
            for positions in batches(list(self._plan.values())):
                with progress.step(done / len(self._plan), (done := done + len(positions)) / len(self._plan)):
                    self._fit_batch(list(map(_id, positions)), labels)

            def labels_of(run: Run) -> np.ndarray:
                progress.report(1)  # an interrupted study stops here
                return labels.read(run.id)

            found = findings(Runs(list(map(self._run, self._plan)), labels_of, self._datasets.__getitem__))
            self._best_labels = {best["job_id"]: labels.read(best["job_id"]) for best in found["summary"]}
        status = "succeeded" if self._summaries else "failed"
        return Comparison({"comparison_id": "", "status": status} | found, self._result, self._plotted)

    def _fit_batch(self, run_ids: list[str], labels: LabelFile) -> None:
        first = self._plan[run_ids[0]]
        try:
            with progress.step(0, 0.5):
                finish = start(self._datasets[first.dataset], first.recipe)
        except Exception as error:
            self._errors |= dict.fromkeys(run_ids, _error(error))
            return
        with progress.step(0.5, 1):
            for run_id in progress.steps(run_ids, len(run_ids)):
                try:
                    fit = finish(self._plan[run_id].recipe)
                    self._summaries[run_id] = _brief(fit)
                except Exception as error:
                    self._errors[run_id] = _error(error)
                    continue
                self._prepared_as[run_id], self._checksums[run_id] = fit.recipe, _checksum(fit)
                labels.add(run_id, fit.arrays["labels"])

    def _run(self, run_id: str) -> Run:
        planned = self._plan[run_id]
        return Run(
            id=run_id,
            dataset=planned.dataset,
            data_key=planned.dataset,
            rows=self._datasets[planned.dataset].rows,
            algorithm=planned.recipe.algorithm,
            params=planned.recipe.params,
            weights=planned.recipe.weights,
            seed=planned.recipe.seed,
            snr_db=planned.snr_db,
            repeat=planned.repeat,
            baseline_id=None if planned.baseline is None else _id(planned.baseline),
            status="failed" if run_id in self._errors else "succeeded",
            error=self._errors.get(run_id),
            summary=self._summaries.get(run_id, {}),
        )

    def _result(self, run_id: str) -> Result:
        recipe, dataset = self._plan[run_id].recipe, self._datasets[self._plan[run_id].dataset]

        def work() -> Result:
            fit = start(dataset, recipe)(recipe)
            if _checksum(fit) != self._checksums[run_id]:
                raise InvalidInput("the data was changed in place after this comparison ran; compare again", "data")
            return FittedResult(fit, dataset, self._index, self._threads)

        return run_here(work, self._threads, recipe.algorithm)

    def _plotted(self, run_id: str) -> PlottedJob:
        recipe, dataset = self._prepared_as[run_id], self._datasets[self._plan[run_id].dataset]
        summary = recipe.model_dump(include={"features", "metric", "preprocess"})  # all that placing the rows takes
        return PlottedJob(summary, {"labels": self._best_labels[run_id]}, dataset, recipe.features or [])


def _id(position: int) -> str:
    return f"run-{position}"


def _brief(fit: Fit) -> Record:
    """Leaves out the clusters' descriptions, which take time and which no finding reads."""
    summary = {name: getattr(fit, name) for name in ("params", "n_clusters", "n_noise", "n_dropped")}
    with progress.step(1, 1):
        summary |= {"scores": fit.scores.model_dump(), "cost": fit.cost.model_dump()}
    return brief_summary(summary, fit.prepared.total_rows)


def _checksum(fit: Fit) -> int:
    return zlib.crc32(np.ascontiguousarray(fit.arrays["labels"]).data)


def _error(error: Exception) -> Record:
    """As the API shows it. One run's failure must not cost the user all the others."""
    if isinstance(error, InvalidInput):
        return Problem(422, str(error), error.errors).body()
    return Problem(500, f"{type(error).__name__} stopped the run: {error}").body()
