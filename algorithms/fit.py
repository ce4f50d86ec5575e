"""A clustering of a table. Its labels are at hand; describing and scoring happen when first asked for."""

import platform
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import version
from typing import Any

import numpy as np
from llvmlite.binding import get_host_cpu_name

from kume.algorithms.clustering import Clustering
from kume.algorithms.compute import progress
from kume.algorithms.compute.gather import looked_up
from kume.algorithms.compute.threads import side_by_side
from kume.algorithms.evaluation.cophenetic import cophenetic_figures
from kume.algorithms.evaluation.descriptions import describe
from kume.algorithms.evaluation.labels import Numbering
from kume.algorithms.evaluation.plausibility.evidence import Survey
from kume.algorithms.evaluation.plausibility.judge import plausibility
from kume.algorithms.evaluation.scores import Truth, add_truth_scores, internal_scores
from kume.algorithms.preparation.cautions import feature_warnings
from kume.algorithms.preparation.prepare import Prepared
from kume.algorithms.specs.outcome import LazyArrays, SavedModel, Trained, reference_table
from kume.algorithms.specs.recipe import Recipe
from kume.algorithms.specs.result import COPHENETIC_ROWS, DROPPED, NOISE, Cluster, Confusion, Cost, Scores, Summary
from kume.algorithms.specs.table import Table

_SIDE_BY_SIDE_ROWS = 50_000  # with fewer, describing and scoring would only contend for the interpreter


@dataclass
class Fit:
    """Each field of a `Summary` is an attribute here."""

    table: Table
    recipe: Recipe
    prepared: Prepared
    clustering: Clustering
    numbering: Numbering
    cost: Cost
    saved_model: SavedModel | None = None  # a prediction has none of its own
    remarks: Sequence[str] = ()
    survey: Callable[[], Survey] | None = None
    asked: Recipe | None = None  # the user's `auto` recipe, if that is what chose this one

    job_id = ""

    def summary(self) -> Summary:
        with progress.step(1, 1):
            if len(self.prepared.rows) > _SIDE_BY_SIDE_ROWS:
                side_by_side(lambda: self.clusters, lambda: self.scores)
            fields = {name: getattr(self, name) for name in Summary.model_fields}
        return Summary(**fields | {"arrays": list(self.arrays)})

    def trained(self) -> Trained:
        model, recipe, arrays, table = self.saved_model, self.asked or self.recipe, self.arrays, self.table
        assert model is not None
        return Trained(
            recipe=recipe,
            params=self.params,
            n_clusters=self.n_clusters,
            preparation=self.prepared.preparation.model_dump_json(),
            model=model,
            arrays=arrays,
            references=lambda: reference_table(lambda _: table, recipe, model, arrays),
        )

    @property
    def algorithm(self) -> str:
        return (self.asked or self.recipe).algorithm

    @property
    def params(self) -> dict[str, Any]:
        return self.asked.params if self.asked else self.recipe.params | self.clustering.resolved

    @property
    def features(self) -> list[str]:
        return self.prepared.preparation.features

    dimensions = property(lambda self: self.prepared.preparation.dimensions)
    metric = property(lambda self: self.recipe.metric)
    minkowski_p = property(lambda self: self.recipe.minkowski_p)
    preprocess = property(lambda self: self.recipe.preprocess)
    min_cluster_size = property(lambda self: self.recipe.min_cluster_size)

    @property
    def n_clusters(self) -> int:
        return len(self.numbering.sizes)

    @cached_property
    def n_noise(self) -> int:
        return int(np.count_nonzero(self.numbering.labels == NOISE))

    @property
    def n_dropped(self) -> int:
        return self.prepared.total_rows - len(self.prepared.rows)

    @property
    def clusters(self) -> list[Cluster]:
        return self._description[0]

    @property
    def rule_agreement(self) -> float | None:
        return self._description[1]

    @property
    def scores(self) -> Scores:
        return self._scoring[0]

    @property
    def confusion(self) -> Confusion | None:
        return self._scoring[1]

    @cached_property
    def model(self) -> dict[str, Any]:
        details, linkage = self.clustering.details, self.clustering.linkage
        if linkage is None:
            return details
        return details | cophenetic_figures(self.prepared.space, linkage, self.prepared.weights, self.recipe.seed)

    @cached_property
    def warnings(self) -> list[str]:
        cautions = feature_warnings(self.prepared, self.recipe) if self.saved_model else []
        return [*self.prepared.warnings, *cautions, *self.clustering.warnings, *self.remarks]

    @property
    def provenance(self) -> dict[str, Any]:
        return {"seed": self.recipe.seed, **_environment()}

    @cached_property
    def arrays(self) -> Mapping[str, np.ndarray]:
        return _final_arrays(self.prepared, self.clustering, self.numbering)

    @cached_property
    def _description(self) -> tuple[list[Cluster], float | None]:
        return describe(self.prepared, self.numbering, self.clustering.cluster_values)

    @cached_property
    def _scoring(self) -> tuple[Scores, Confusion | None]:
        prepared, numbering, truth = self.prepared, self.numbering, _truth(self.table, self.recipe)
        weights = prepared.weights
        scores = (
            internal_scores(prepared.space, numbering, weights, self.recipe.seed) if prepared.is_whole() else Scores()
        )
        if self.survey and self.n_clusters > 1:
            scores.plausibility = plausibility(self.survey().evidence(numbering.labels))
        if truth is None:
            return scores, None
        return scores, add_truth_scores(scores, numbering, weights, Truth(truth.codes[prepared.rows], truth.classes))


def _final_arrays(prepared: Prepared, clustering: Clustering, numbering: Numbering) -> LazyArrays:
    """The algorithm's arrays, by input rows and final labels. Clusters that got no label come after the others."""

    def by_input_row(values: np.ndarray, filler: float) -> np.ndarray:
        if len(values) == prepared.total_rows:
            return values
        spread = np.full((prepared.total_rows, *values.shape[1:]), filler, values.dtype)
        spread[prepared.rows] = values
        return spread

    def label_order(count: int) -> np.ndarray:
        return np.concatenate([numbering.former, np.setdiff1d(np.arange(count), numbering.former)])

    def relabelled(labels: np.ndarray) -> np.ndarray:
        final = np.full(max(labels.max(), clustering.labels.max()) + 2, NOISE, np.int32)
        final[numbering.former] = np.arange(len(numbering.former))
        return np.asarray(final[labels])

    kinds: list[tuple[Mapping[str, Any], Callable[[np.ndarray], np.ndarray]]] = [
        ({"labels": numbering.shown_labels}, lambda labels: by_input_row(labels, DROPPED)),
        (clustering.arrays, np.asarray),
        (clustering.point_indices, lambda indices: looked_up(prepared.rows, indices)),
        (clustering.cluster_arrays, lambda array: array[label_order(len(array))]),
        (clustering.label_arrays, relabelled),
        (
            {"memberships": clustering.memberships},
            lambda shares: by_input_row(shares.take(label_order(shares.shape[1]), axis=1), np.nan),
        ),
        ({"linkage": clustering.linkage}, np.asarray),
    ]
    own = {name: (convert, array) for arrays, convert in kinds for name, array in arrays.items() if array is not None}
    derived = ["cophenetic"] if "linkage" in own and len(prepared.rows) <= COPHENETIC_ROWS else []
    return LazyArrays([*own, *derived], lambda name: own[name][0](own[name][1]))


def _truth(table: Table, recipe: Recipe) -> Truth | None:
    if recipe.truth is None:
        return None
    if isinstance(recipe.truth, list):
        classes: dict[Any, int] = {}
        codes = [-1 if each is None else classes.setdefault(each, len(classes)) for each in recipe.truth]
        return Truth(np.array(codes, np.int32), list(map(str, classes)))
    column = table[recipe.truth].as_categories()
    return Truth(column.values, column.levels or [])


@cache
def _environment() -> dict[str, Any]:
    versions = {package: version(package) for package in ("kume", "numba", "numpy", "scipy")}
    return {"versions": versions | {"python": platform.python_version()}, "processor": get_host_cpu_name()}
