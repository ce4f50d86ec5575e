"""Labels new rows with a finished job's preparation and model."""

from functools import cached_property

from kume.algorithms.clustering import Clustering
from kume.algorithms.compute.meter import measure
from kume.algorithms.evaluation.labels import as_they_are
from kume.algorithms.fit import Fit
from kume.algorithms.models import Fitted, restored
from kume.algorithms.preparation.prepare import prepare
from kume.algorithms.preparation.steps import Preparation
from kume.algorithms.specs.features import unnamed_columns
from kume.algorithms.specs.outcome import Trained, reference_rows
from kume.algorithms.specs.recipe import Recipe
from kume.algorithms.specs.table import Dataset


class Predictor:
    def __init__(self, trained: Trained) -> None:
        self._trained, self._model = trained, restored(trained.model)
        self.recipe = trained.recipe
        self._preparation = Preparation.model_validate_json(trained.preparation)

    def check(self) -> None:
        """Raises ValueError or LookupError unless the parts fit together."""
        trained = self._trained
        self._model.check(trained.arrays, self._preparation.width())
        rows, points = reference_rows(trained.model.references, trained.arrays), self._fitted.references
        if len(rows) and not 0 <= rows.min() <= rows.max() < len(trained.arrays["labels"]):
            raise ValueError("it names rows that it does not have")
        if len(rows) != (len(rows) if trained.recipe.kind != "table" else 0 if points is None else len(points)):
            raise ValueError("some of its reference rows are missing")

    def predict(self, dataset: Dataset, recipe: Recipe) -> Fit:
        """The recipe is from `resolve_prediction`."""
        trained, table, fitted = self._trained, dataset.read(recipe.columns()), self._fitted
        prepared = prepare(table, recipe, self._preparation)
        measured = measure(lambda: self._model.label(prepared.space, fitted))
        clustering = Clustering(measured.answer, self._model, trained.params, {"fitted_job": trained.job_id})
        remarks = _taken_in_order(recipe.features or [], self._preparation.features)
        return Fit(table, recipe, prepared, clustering, as_they_are(measured.answer), measured.cost, remarks=remarks)

    @cached_property
    def _fitted(self) -> Fitted:
        trained = self._trained
        table = trained.references()
        points = prepare(table, trained.recipe, self._preparation).space.points if table else None
        return Fitted(trained.arrays, trained.n_clusters, trained.recipe.min_cluster_size > 1, points)


def _taken_in_order(names: list[str], features: list[str]) -> list[str]:
    """A warning, if columns with names of their own stood for a vector: they may be as many by chance."""
    if len(names) <= len(features) or names == unnamed_columns(len(names)):
        return []
    return [f"There is no column {features[0]!r}, so {names[0]!r} to {names[-1]!r} were taken as its dimensions."]
