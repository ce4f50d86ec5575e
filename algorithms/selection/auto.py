"""`auto`: picks a recipe, and runs it as an ordinary job would."""

from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import ValidationError

from kume.algorithms import fitting
from kume.algorithms.compute import progress
from kume.algorithms.compute.meter import Measured, measure
from kume.algorithms.evaluation.agreement import adjusted_rand, contingency
from kume.algorithms.fit import Fit
from kume.algorithms.fitting import points_of
from kume.algorithms.neighbors.distinct import require_distinct
from kume.algorithms.preparation.prepare import Prepared, prepare
from kume.algorithms.preparation.statistics import deviations
from kume.algorithms.selection.search import Judged, Ranking, search
from kume.algorithms.specs.catalog import CATALOG
from kume.algorithms.specs.errors import counted
from kume.algorithms.specs.recipe import Recipe
from kume.algorithms.specs.table import Table

NO_STRUCTURE_BELOW = 0.3
_UNEVEN_SPREADS = 1.6  # the ratio of standard deviations from which standardising is worth a try
_MOST_FULL_RUNS = 3
_LEAST_COUNTED_WEIGHT = 0.5  # whole numbers cannot count rows that are lighter
_FAITHFUL = 0.9  # the agreement from which a full run has found the sample's partition
_RUNNERS_UP = 4


class Build:
    def __init__(self, table: Table, recipe: Recipe) -> None:
        self._table, k = table, recipe.params["k"]
        prepared = prepare(table, recipe)
        require_distinct(prepared.space.points, k or 1)
        self._recipes, views = [recipe], [points_of(prepared, recipe)]
        if scaled := standardised(recipe, prepared):
            self._recipes.append(scaled)
            views.append(points_of(prepare(table, scaled), scaled))
        self._kept_rows = prepared.rows
        with progress.step(0, 0.6):
            self._search: Measured[Ranking] = measure(lambda: search(views, k))

    def finish(self, recipe: Recipe) -> Fit:
        ranking, k = self._search.answer, recipe.params["k"]
        if recipe.weights is not None:
            ranking = ranking._replace(best_first=list(filter(self._suits_weights, ranking.best_first)))
        ranked = _unlike_each_other(ranking.best_first)
        has_structure = bool(ranked) and (
            k or max(each.plausibility for each in ranking.best_first) >= NO_STRUCTURE_BELOW
        )
        with progress.step(0.6, 1):
            if has_structure:
                pick, chosen, fit = self._run_best(ranked, ranking)
                reason = _reason(pick, fit, len(ranking.best_first))
            else:
                pick, chosen = None, _as_job(recipe, "genie", {"k": k or 1})
                fit, reason = self._run(chosen), _no_structure(ranked)
        found: dict[str, Any] = {
            "chosen": _request(chosen),
            "reason": reason,
            "runners_up": [self._shown(each) for each in ranked if each is not pick][:_RUNNERS_UP],
            "candidates": len(ranking.best_first),
            "resolved": fit.params,
        }
        remarks = [*fit.remarks, *_passed_over(self._search.answer.best_first, ranked)]
        if not has_structure:
            remarks = [each for each in remarks if "only one cluster" not in each]
            remarks.append("There is only one cluster: set params.k to split the rows all the same.")
        clustering = replace(fit.clustering, details=found | fit.clustering.details)
        return replace(fit, clustering=clustering, cost=self._search.cost, remarks=remarks, asked=recipe)

    def _suits_weights(self, judged: Judged) -> bool:
        """Whether its algorithm takes weights, and any sizes among its parameters can be given in their unit."""
        candidate = judged.candidate
        counts_rows = candidate.min_cluster_size > 1 or bool({"min_size", "min_samples"} & set(candidate.params))
        if counts_rows and self._search.answer.size.weight < _LEAST_COUNTED_WEIGHT:
            return False
        try:
            Recipe.model_validate(dict(self._recipe_of(judged)) | {"truth": None, "weights": None})
        except ValidationError:
            return False
        return CATALOG[candidate.algorithm].takes_weights

    def _run(self, recipe: Recipe) -> Fit:
        fit = fitting.Build(self._table, recipe).finish(recipe)
        self._search.cost = self._search.then(Measured(None, fit.cost, 0)).cost
        return fit

    def _run_best(self, ranked: list[Judged], ranking: Ranking) -> tuple[Judged, Recipe, Fit]:
        """On many more rows than its sample, or with weights, a method may find something else. Then those
        that found the same partition, or nearly, get their turn."""
        best, tried = ranked[0], []
        similar = (
            each for each in ranking.best_first if _agreement(each.candidate.labels, best.candidate.labels) >= _FAITHFUL
        )
        by_method = {each.candidate.algorithm: each for each in reversed(list(similar))}
        others = sorted(by_method.values(), key=lambda each: -each.plausibility) + ranked[1:]
        for pick in [best, *(each for each in others if each is not best)][:_MOST_FULL_RUNS]:
            recipe = self._recipe_of(pick)
            fit = self._run(recipe)
            on_sample = fit.arrays["labels"][self._kept_rows[ranking.rows]]
            tried.append((_agreement(on_sample, best.candidate.labels), pick, recipe, fit))
            if tried[-1][0] >= _FAITHFUL or (len(ranking.rows) == len(self._kept_rows) and recipe.weights is None):
                break
        return max(tried, key=lambda each: each[0])[1:]

    def _recipe_of(self, judged: Judged) -> Recipe:
        """Sizes that counted rows of the sample grow to count the weight of all rows."""
        candidate, (rows, weight) = judged.candidate, self._search.answer.size
        growth = rows / len(candidate.labels)
        params = dict(candidate.params)
        if "min_size" in params:
            params["min_size"] = round(params["min_size"] * growth * weight)
        if "min_samples" in params:  # a density is as smooth as before with far fewer than in proportion
            params["min_samples"] = round(min(params["min_samples"] * growth**0.5, 64) * weight)
        recipe = _as_job(self._recipes[judged.view], candidate.algorithm, params)
        least = round(candidate.min_cluster_size * growth * weight) if candidate.min_cluster_size > 1 else 1
        return recipe.model_copy(update={"min_cluster_size": max(least, recipe.min_cluster_size)})

    def _shown(self, judged: Judged) -> dict[str, Any]:
        return _request(self._recipe_of(judged)) | {
            "n_clusters": judged.candidate.clusters,
            "plausibility": judged.plausibility,
        }


def standardised(recipe: Recipe, prepared: Prepared) -> Recipe | None:
    """The recipe with scaling, where the user has not chosen one and it would change something."""
    if (
        recipe.kind != "table"
        or recipe.preprocess.scale != "none"
        or recipe.metric not in ("euclidean", "manhattan", "chebyshev", "minkowski")
    ):
        return None
    some = slice(None, None, len(prepared.original) // 5000 + 1)
    weights = None if prepared.weights is None else prepared.weights[some]
    spreads = np.where(prepared.preparation.is_number(), deviations(prepared.original[some], weights), 0.5)
    if spreads.max() <= _UNEVEN_SPREADS * spreads.min(where=spreads > 0, initial=np.inf):
        return None
    return recipe.model_copy(update={"preprocess": recipe.preprocess.model_copy(update={"scale": "standard"})})


def _as_job(recipe: Recipe, algorithm: str, params: dict[str, Any]) -> Recipe:
    return recipe.model_copy(
        update={"algorithm": algorithm, "params": CATALOG[algorithm].params.model_validate(params).model_dump()}
    )


def _request(recipe: Recipe) -> dict[str, Any]:
    """What to send to `POST /jobs`, with the same data and weights, for the same labels."""
    return recipe.model_dump(exclude={"truth", "weights", "kind"} | (set() if recipe.kind == "table" else {"features"}))


def _agreement(one: np.ndarray, other: np.ndarray) -> float:
    both = (one >= 0) & (other >= 0)
    return (
        adjusted_rand(contingency(one[both], other[both])) * float(((one < 0) == (other < 0)).mean())
        if both.any()
        else 0.0
    )


def _unlike_each_other(ranked: list[Judged]) -> list[Judged]:
    kept: list[Judged] = []
    for each in ranked:
        if len(kept) <= _RUNNERS_UP and all(
            _agreement(each.candidate.labels, other.candidate.labels) < 0.99 for other in kept
        ):
            kept.append(each)
    return kept


def _reason(pick: Judged, fit: Fit, candidates: int) -> str:
    scaled = " on standardised features" if pick.view else ""
    found = f"{pick.candidate.algorithm} with {counted(fit.n_clusters, 'cluster')}{scaled}"
    return (
        f"Of {counted(candidates, 'candidate')}, {found} best follows the data's gaps, dense spots and shapes "
        f"(plausibility {pick.plausibility:.2f} of 1)."
    )


def _passed_over(best_first: list[Judged], allowed: list[Judged]) -> list[str]:
    """A warning, if the weights ruled out the most plausible partition."""
    if not best_first or best_first[0].plausibility < NO_STRUCTURE_BELOW:
        return []
    best = best_first[0].candidate
    if allowed and (allowed[0].candidate is best or _agreement(best.labels, allowed[0].candidate.labels) >= _FAITHFUL):
        return []
    found = f"{best.algorithm} with {counted(best.clusters, 'cluster')} is more plausible"
    if CATALOG[best.algorithm].takes_weights:
        return [f"{found}, but its sizes cannot be given in the weights' unit: scale the weights to a mean near 1."]
    return [f"{found}, but it takes no weights: omit them to allow it."]


def _no_structure(ranked: list[Judged]) -> str:
    best = f"no candidate's plausibility reaches {NO_STRUCTURE_BELOW}" if ranked else "there are too few distinct rows"
    return f"No cluster structure: {best}."
