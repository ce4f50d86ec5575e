"""Runs the search on a generated dataset, and records each candidate's evidence beside its true score."""

from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Floats
from kume.algorithms.evaluation.agreement import adjusted_rand, contingency
from kume.algorithms.evaluation.plausibility.evidence import NAMES
from kume.algorithms.fitting import points_of
from kume.algorithms.preparation.prepare import prepare
from kume.algorithms.selection.auto import standardised
from kume.algorithms.selection.search import search
from kume.algorithms.specs.recipe import Recipe
from kume.algorithms.specs.table import Column
from training.families import FITTED_ON, draw

_OTHER_METRIC_EVERY = 7  # so that the judge also learns to do without coordinates


class Example(NamedTuple):
    evidence: Floats  # one row a candidate
    scores: Floats
    has_true_count: np.ndarray


def example(seed: int) -> Example:
    points, classes = draw(FITTED_ON[seed % len(FITTED_ON)], seed)
    table = {str(index): Column(values) for index, values in enumerate(points.T)}
    recipe = Recipe(
        algorithm="auto", features=list(table), metric="euclidean" if seed % _OTHER_METRIC_EVERY else "manhattan"
    )
    prepared = prepare(table, recipe)
    views = [points_of(prepared, recipe)]
    if scaled := standardised(recipe, prepared):
        views.append(points_of(prepare(table, scaled), scaled))

    def by_silhouette(evidence: Floats | None) -> float:
        """The search steers by a judge, and the one being fitted must not depend on the one before."""
        return 0.0 if evidence is None else float(evidence[NAMES.index("silhouette")])

    ranking = search(views, None, by_silhouette)
    truth = classes[ranking.rows]
    distinct = list({(each.view, each.candidate.labels.tobytes()): each for each in ranking.best_first}.values())
    scores = [adjusted_rand(contingency(each.candidate.labels[truth >= 0], truth[truth >= 0])) for each in distinct]
    counts = np.array([each.candidate.clusters == classes.max() + 1 for each in distinct])
    return Example(np.array([each.evidence for each in distinct]), np.clip(scores, 0, 1), counts)
