"""Checks a recipe against what is known of a dataset without reading it, and settles the defaults."""

from typing import Any

from kume.algorithms.specs.algorithm import EUCLIDEAN_METRICS, Algorithm, Shape
from kume.algorithms.specs.catalog import CATALOG, find_algorithm
from kume.algorithms.specs.errors import InvalidInput, counted, listing
from kume.algorithms.specs.features import default_features, matching_columns, stored_names
from kume.algorithms.specs.memory import memory_needed
from kume.algorithms.specs.places import latitude_first
from kume.algorithms.specs.recipe import CATEGORY_METRICS, Preprocess, Recipe
from kume.algorithms.specs.table import ColumnInfo, Dataset


def resolve(recipe: Recipe, dataset: Dataset, memory_limit: float) -> Recipe:
    """The recipe with every parameter present, and every column under its stored name."""
    rows, columns = dataset.rows, {column.name: column for column in dataset.columns}
    if "kind" in recipe.model_fields_set and recipe.kind != dataset.kind:
        raise InvalidInput(f"this dataset was stored as {dataset.kind}; upload it with ?kind={recipe.kind}", "kind")
    algorithm = find_algorithm(recipe.algorithm)
    params = algorithm.params.parse(recipe.params, "params")
    if algorithm.reads_items and recipe.metric == "euclidean":  # the default, which stands for no choice
        recipe = recipe.model_copy(update={"metric": "jaccard"})
    recipe = _with_stored_names(recipe, dataset)
    features = recipe.features or []
    _check_truth(recipe, rows)
    _check_weights(recipe, dataset)
    _check_pairing(recipe, algorithm)
    if (choice := params.euclidean_only()) and recipe.metric not in EUCLIDEAN_METRICS:
        raise InvalidInput(f"{choice} is defined for {listing(EUCLIDEAN_METRICS)}, not for {recipe.metric}", "metric")
    if recipe.kind == "table":
        _check_features(recipe, columns)
    elif recipe.metric != "euclidean" or recipe.preprocess != Preprocess() or len(features) != rows:
        raise InvalidInput(f"a matrix of {recipe.kind} is used whole: omit metric, preprocess and features", "kind")

    k = getattr(params, "k", None)
    if k is not None and k > rows:
        raise InvalidInput(f"k is {k}, but the data has only {counted(rows, 'row')}; lower k", "params.k")
    width = sum(columns[name].dimensions or 1 for name in features)
    params.check(Shape(rows, width))
    prepared = Shape(rows, len(recipe.preprocess.components or ()) or width)
    algorithm.refuse(prepared)
    _check_memory(recipe, dataset, algorithm, memory_limit)
    return recipe.model_copy(update={"params": params.model_dump()})


def resolve_prediction(fitted: Recipe, truth: str | list[Any] | None, dataset: Dataset) -> Recipe:
    """The fitted job's recipe, with the new dataset's names."""
    truth = _stored_role(dataset.truth if truth is None else truth, dataset, "truth")
    names = matching_columns(fitted.features or [], dataset.columns, truth)
    recipe = fitted.model_copy(update={"features": names, "truth": truth, "weights": None})
    _check_truth(recipe, dataset.rows)
    return recipe


def _with_stored_names(recipe: Recipe, dataset: Dataset) -> Recipe:
    columns = dataset.columns
    truth = _stored_role(dataset.truth if recipe.truth is None else recipe.truth, dataset, "truth")
    recipe = recipe.model_copy(update={"truth": truth, "weights": _stored_role(recipe.weights, dataset, "weights")})
    features = stored_names(recipe.features or [], columns, "features") or default_features(recipe, columns)
    if recipe.metric == "haversine":
        features = latitude_first(features)
    log = stored_names(recipe.preprocess.log, columns, "preprocess.log")
    preprocess = recipe.preprocess.model_copy(update={"log": log})
    return recipe.model_copy(update={"kind": dataset.kind, "features": features, "preprocess": preprocess})


def _stored_role(given: str | list[Any] | None, dataset: Dataset, role: str) -> str | list[Any] | None:
    """The truth or the weights, under the stored name if it is a column."""
    if not isinstance(given, str):
        return given
    (name,) = stored_names([given], dataset.columns, role)
    if any(column.name == name and column.type == "vector" for column in dataset.columns):
        raise InvalidInput(f"{name!r} is a vector, so it cannot be the {role}; name a column of single values", role)
    return name


def _check_memory(recipe: Recipe, dataset: Dataset, algorithm: Algorithm, limit: float) -> None:
    if (needed := memory_needed(recipe, dataset)) > limit:
        lighter = "" if algorithm.lighter == algorithm.name else f"{algorithm.lighter}, or "
        raise InvalidInput(
            f"{algorithm.name} would need about {needed / 1e9:,.2f} GB for {counted(dataset.rows, 'row')}, and "
            f"KUME_JOB_MEMORY_LIMIT is {limit / 1e9:,.2f} GB; try {lighter}fewer rows or features, or raise the limit",
            "algorithm",
        )


def _check_truth(recipe: Recipe, rows: int) -> None:
    if not isinstance(recipe.truth, list):
        return
    if len(recipe.truth) != rows:
        raise InvalidInput(f"truth has {counted(len(recipe.truth), 'label')} for {counted(rows, 'row')}", "truth")
    if {list, dict} & set(map(type, recipe.truth)):
        raise InvalidInput("each label in truth must be a number, a text or null", "truth")


def _check_weights(recipe: Recipe, dataset: Dataset) -> None:
    """Their values are checked when they are read."""
    weights = recipe.weights
    if isinstance(weights, str):
        if next(column.type for column in dataset.columns if column.name == weights) != "number":
            raise InvalidInput(f"weights must be numbers, and the column {weights!r} holds something else", "weights")
    elif weights is not None:
        if len(weights) != dataset.rows:
            found = f"{counted(len(weights), 'number')} for {counted(dataset.rows, 'row')}"
            raise InvalidInput(f"weights has {found}", "weights")
        if set(map(type, weights)) - {int, float}:
            raise InvalidInput("each of the weights must be a number", "weights")


def _check_pairing(recipe: Recipe, algorithm: Algorithm) -> None:
    if recipe.weights is not None and not algorithm.takes_weights:
        able = listing(name for name, entry in CATALOG.items() if entry.takes_weights)
        raise InvalidInput(f"{algorithm.name} is not defined for weighted rows; these take weights: {able}", "weights")
    if recipe.kind != "table" and not algorithm.takes_matrices:
        able = listing(name for name, entry in CATALOG.items() if entry.takes_matrices)
        raise InvalidInput(
            f"{algorithm.name} needs coordinates, not {recipe.kind}; these take a matrix: {able}", "kind"
        )
    if recipe.metric not in algorithm.metrics:
        able = listing(name for name, entry in CATALOG.items() if recipe.metric in entry.metrics)
        raise InvalidInput(
            f"{algorithm.name} is defined for {listing(algorithm.metrics)}, not for {recipe.metric}; "
            f"these take {recipe.metric}: {able}",
            "metric",
        )
    if (recipe.metric == "minkowski") != (recipe.minkowski_p is not None):
        raise InvalidInput("the minkowski metric needs minkowski_p, and no other metric takes it", "minkowski_p")


def _check_features(recipe: Recipe, columns: dict[str, ColumnInfo]) -> None:
    features, preprocess = recipe.features or [], recipe.preprocess
    numbers = [name for name in features if columns[name].type == "number"]
    if stray := set(preprocess.log) - {name for name in features if columns[name].type in ("number", "vector")}:
        raise InvalidInput(f"log takes features that are numbers, not {listing(sorted(stray))}", "preprocess.log")
    if preprocess.components and len(set(preprocess.components)) < len(preprocess.components):
        raise InvalidInput("components names a component more than once", "preprocess.components")
    if preprocess.components and recipe.metric in CATEGORY_METRICS:
        raise InvalidInput(f"{recipe.metric} compares the columns themselves: omit components", "preprocess.components")
    if recipe.metric == "jaccard" and (preprocess.scale != "none" or preprocess.snr_db is not None):
        raise InvalidInput("jaccard asks only whether a value is zero: omit scale and snr_db", "preprocess")
    if recipe.metric == "haversine":
        if len(features) != 2 or len(numbers) != 2:
            raise InvalidInput(
                f"haversine takes two number features, latitude then longitude, not {listing(features)}; "
                "name those two in features",
                "features",
            )
        if preprocess.scale != "none" or preprocess.components or preprocess.log:
            raise InvalidInput("haversine needs plain degrees: omit log, scale and components", "preprocess")
