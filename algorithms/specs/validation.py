"""Checks a recipe against what is known of a dataset without reading it, and settles the defaults."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from kume.algorithms.specs.algorithm import EUCLIDEAN_METRICS, Algorithm, Shape
from kume.algorithms.specs.catalog import CATALOG, find_algorithm
from kume.algorithms.specs.errors import InvalidInput, counted, listing
from kume.algorithms.specs.recipe import Preprocess, Recipe
from kume.algorithms.specs.table import SPARE_CATEGORY, ColumnInfo, Dataset


def resolve(recipe: Recipe, dataset: Dataset, memory_limit: float) -> Recipe:
    """The recipe with every parameter present, and every column under its stored name."""
    rows, columns = dataset.rows, dataset.columns
    if "kind" in recipe.model_fields_set and recipe.kind != dataset.kind:
        raise InvalidInput(f"this dataset was stored as {dataset.kind}; upload it with ?kind={recipe.kind}", "kind")
    algorithm = find_algorithm(recipe.algorithm)
    params = algorithm.params.parse(recipe.params, "params")
    recipe = _with_stored_names(recipe, dataset)
    features = recipe.features or []
    _check_truth(recipe, rows)
    _check_weights(recipe, dataset)
    if algorithm.reads_items and recipe.metric == "euclidean":  # the default, which stands for no choice
        recipe = recipe.model_copy(update={"metric": "jaccard"})
    _check_pairing(recipe, algorithm)
    if (choice := params.euclidean_only()) and recipe.metric not in EUCLIDEAN_METRICS:
        raise InvalidInput(f"{choice} is defined for {listing(EUCLIDEAN_METRICS)}, not for {recipe.metric}", "metric")
    if recipe.kind == "table":
        _check_features(recipe, {column.name: column for column in columns})
    elif recipe.metric != "euclidean" or recipe.preprocess != Preprocess() or len(features) != rows:
        raise InvalidInput(f"a matrix of {recipe.kind} is used whole: omit metric, preprocess and features", "kind")

    k = getattr(params, "k", None)
    if k is not None and k > rows:
        raise InvalidInput(f"k is {k}, but the data has only {counted(rows, 'row')}; lower k", "params.k")
    params.check(Shape(rows, len(features)))
    algorithm.refuse(prepared_shape(recipe, rows))
    needed = algorithm.estimate(prepared_shape(recipe, rows), params).memory_bytes
    if needed > memory_limit:
        raise InvalidInput(
            f"{algorithm.name} would need about {needed / 1e9:,.2f} GB for {counted(rows, 'row')}, and "
            f"KUME_JOB_MEMORY_LIMIT is {memory_limit / 1e9:,.2f} GB; try {algorithm.lighter}, or fewer rows",
            "algorithm",
        )
    return recipe.model_copy(update={"params": params.model_dump()})


def resolve_prediction(fitted: Recipe, truth: str | list[Any] | None, dataset: Dataset) -> Recipe:
    """The fitted job's recipe, with the new dataset's names. Columns with no names are taken in order."""
    columns, truth = dataset.columns, dataset.truth if truth is None else truth
    features, names = fitted.features or [], [column.name for column in columns]
    if names != [f"column_{position}" for position in range(1, len(features) + 1)] or set(features) == set(names):
        names = stored_names(features, columns, "data")
    truth = stored_names([truth], columns, "truth")[0] if isinstance(truth, str) else truth
    recipe = fitted.model_copy(update={"features": names, "truth": truth, "weights": None})
    _check_truth(recipe, dataset.rows)
    return recipe


def prepared_shape(recipe: Recipe, rows: int) -> Shape:
    return Shape(rows, len(recipe.preprocess.components or recipe.features or []))


def stored_names(wanted: Sequence[str], columns: Sequence[ColumnInfo], field: str) -> list[str]:
    """Finds columns by name, forgiving letter case and surrounding spaces where that leaves no doubt."""
    exact = {column.name for column in columns}
    loose: dict[str, list[str]] = {}
    for column in columns:
        loose.setdefault(column.name.casefold(), []).append(column.name)
    names = []
    for name in wanted:
        matches = [name] if name in exact else loose.get(name.strip().casefold(), [])
        if len(matches) != 1:
            known = listing(column.name for column in columns)
            raise InvalidInput(f"there is no column {name!r}; the columns are: {known}", field)
        names.append(matches[0])
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InvalidInput(f"{field} names {listing(map(repr, repeated))} more than once", field)
    return names


def _with_stored_names(recipe: Recipe, dataset: Dataset) -> Recipe:
    columns = dataset.columns
    roles = {"truth": dataset.truth if recipe.truth is None else recipe.truth, "weights": recipe.weights}
    named = {role: stored_names([name], columns, role)[0] for role, name in roles.items() if isinstance(name, str)}
    taken = {name: f"the {role}" for role, name in named.items()}
    if recipe.features:
        features = stored_names(recipe.features, columns, "features")
    else:
        features = [column.name for column in columns if column.feature and column.name not in taken]
    features = features or [
        column.name for column in columns if column.reason == SPARE_CATEGORY and column.name not in taken
    ]
    if not features:
        reasons = listing(f"{column.name} ({column.reason or taken[column.name]})" for column in columns)
        raise InvalidInput(f"no column is a feature by default: {reasons}; name some in features", "features")
    log = stored_names(recipe.preprocess.log, columns, "preprocess.log")
    preprocess = recipe.preprocess.model_copy(update={"log": log})
    return recipe.model_copy(
        update={"kind": dataset.kind, "features": features, "preprocess": preprocess} | roles | named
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
    if stray := set(preprocess.log) - set(numbers):
        raise InvalidInput(f"log takes features that are numbers, not {listing(sorted(stray))}", "preprocess.log")
    if preprocess.components and len(set(preprocess.components)) < len(preprocess.components):
        raise InvalidInput("components names a component more than once", "preprocess.components")
    if preprocess.components and recipe.metric in ("hamming", "jaccard", "gower"):
        raise InvalidInput(f"{recipe.metric} compares the columns themselves: omit components", "preprocess.components")
    if recipe.metric == "jaccard" and (preprocess.scale != "none" or preprocess.snr_db is not None):
        raise InvalidInput("jaccard asks only whether a value is zero: omit scale and snr_db", "preprocess")
    if recipe.metric == "haversine":
        if len(features) != 2 or len(numbers) != 2:
            raise InvalidInput(
                f"haversine takes two number features, latitude then longitude, not {listing(features)}", "features"
            )
        if preprocess.scale != "none" or preprocess.components or preprocess.log:
            raise InvalidInput("haversine needs plain degrees: omit log, scale and components", "preprocess")
