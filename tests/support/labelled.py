"""Describes and scores labels that a test chose, with no algorithm in between."""

import numpy as np

from kume.algorithms.clustering import Clustering
from kume.algorithms.compute.meter import measure
from kume.algorithms.compute.run import Run
from kume.algorithms.evaluation.labels import by_first_appearance
from kume.algorithms.evaluation.plausibility.evidence import Survey
from kume.algorithms.fit import Fit
from kume.algorithms.preparation.prepare import prepare
from tests.support.jobs import recipe_for, table_of


def summary_of(rows, labels, weights=None, **fields):
    table, labels = table_of(rows), np.int32(labels)
    weights = None if weights is None else np.asarray(weights).tolist()
    recipe = recipe_for("mst", table, **fields).model_copy(update={"weights": weights})

    def work():
        prepared, measured = prepare(table, recipe), measure(lambda: Clustering(labels, None))
        numbering, survey = (
            by_first_appearance(labels, 1, prepared.weights),
            Survey(prepared.space, 0, prepared.weights),
        )
        return Fit(table, recipe, prepared, measured.answer, numbering, measured.cost, survey=lambda: survey).summary()

    return Run(2).call(work)
