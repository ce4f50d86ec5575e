"""Chooses a job's columns from what is known of a dataset: by name, by default, and for new rows."""

from collections import Counter
from collections.abc import Sequence

from kume.algorithms.specs.errors import InvalidInput, counted, listing
from kume.algorithms.specs.places import find_place
from kume.algorithms.specs.recipe import CATEGORY_METRICS, Recipe
from kume.algorithms.specs.table import SPARE_CATEGORY, ColumnInfo

_FEW_NUMBERS = 3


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


def default_features(recipe: Recipe, columns: Sequence[ColumnInfo]) -> list[str]:
    """The dataset's own choice, fitted to the metric, less the truth and the weights."""
    free = _free(recipe, columns)
    if recipe.metric == "haversine" and (place := find_place([each.name for each in free if each.type == "number"])):
        return place
    takes_spare = recipe.metric in CATEGORY_METRICS or not any(each.feature for each in free)
    if features := [each.name for each in free if each.feature or (takes_spare and each.reason == SPARE_CATEGORY)]:
        return features
    roles = {name: f"the {role}" for role in ("truth", "weights") if isinstance(name := getattr(recipe, role), str)}
    reasons = listing(f"{column.name} ({roles.get(column.name, column.reason)})" for column in columns)
    raise InvalidInput(f"no column is a feature by default: {reasons}; name some in features", "features")


def unused_categories(recipe: Recipe, columns: Sequence[ColumnInfo]) -> list[str]:
    """A warning, where the default features are a few numbers, so that the categories may be much of the table."""
    free = _free(recipe, columns)
    numbers = [each.name for each in free if each.feature and each.type == "number"]
    spare = [repr(each.name) for each in free if each.reason == SPARE_CATEGORY]
    is_choice = recipe.features != numbers or recipe.metric in (*CATEGORY_METRICS, "haversine")
    if is_choice or not spare or len(numbers) > _FEW_NUMBERS:
        return []
    return [
        f"Only the numbers were clustered, and not the categories in {listing(spare)}. "
        "To use those too, set metric to gower, or name them in features."
    ]


def matching_columns(features: Sequence[str], columns: Sequence[ColumnInfo], truth: object) -> list[str]:
    """The new rows' columns for a fitted job's features: by name, or else in order.

    Columns may stand for a vector, and a vector for columns. Only the job's preparation knows whether a feature is a
    vector, and of how many dimensions, so it has the last word.
    """
    names, unnamed = [column.name for column in columns], unnamed_columns(len(features))
    if names == unnamed and set(features) != set(names):
        return names
    known, others = {name.casefold() for name in names}, [column for column in columns if column.name != truth]
    if any(name.strip().casefold() in known for name in features):
        return stored_names(features, columns, "data")
    vectors = [column for column in others if column.type == "vector"]
    if len(vectors) == 1 and len(features) == 1:
        return [vectors[0].name]
    if len(vectors) == 1 and (len(others) == 1 or features == unnamed):
        if (width := vectors[0].dimensions or 1) != len(features):
            found = f"{vectors[0].name!r} has {counted(width, 'dimension')}"
            raise InvalidInput(f"{found}, but the job was fitted on {len(features):,} columns", "data")
        return [vectors[0].name]
    numbers = [column.name for column in others if column.type == "number"]
    if len(features) == 1 and len(numbers) > 1 and not vectors:
        return numbers
    return stored_names(features, columns, "data")


def unnamed_columns(count: int) -> list[str]:
    return [f"column_{place + 1}" for place in range(count)]


def _free(recipe: Recipe, columns: Sequence[ColumnInfo]) -> list[ColumnInfo]:
    return [column for column in columns if column.name not in (recipe.truth, recipe.weights)]
