"""Warns of features that are likely to mislead."""

import numpy as np

from kume.algorithms.preparation.prepare import Prepared
from kume.algorithms.specs.errors import listing
from kume.algorithms.specs.recipe import MATCHING_METRICS, Recipe

_DOMINANT_SHARE = 0.9
_MOST_CODES = 5
_LEAST_ROWS = 30


def feature_warnings(prepared: Prepared, recipe: Recipe) -> list[str]:
    values, steps = prepared.original, prepared.preparation
    if recipe.kind != "table":
        return []
    numbers = np.flatnonzero(steps.is_number()).tolist()
    if len(steps.names) < 2 or not numbers or len(values) < _LEAST_ROWS or recipe.metric in MATCHING_METRICS:
        return []
    stride = len(values) // max(500, 50_000 // values.shape[1]) + 1
    sample = np.sort(steps.take_logs(values[::stride], np.arange(0, len(values), stride))[:, numbers], axis=0)
    names, warnings = [steps.names[index] for index in numbers], []
    variances = (sample - sample[0]).var(axis=0)
    total = variances.sum() + len(steps.levels) / 2  # about what a category's columns add
    unscaled = recipe.preprocess.scale == "none" and recipe.metric not in ("mahalanobis", "haversine", "gower")
    if unscaled and variances.max() > _DOMINANT_SHARE * total:
        warnings.append(
            f"{names[variances.argmax()]!r} carries {variances.max() / total:.1%} of the variance, so it decides "
            "the clusters. Set preprocess.scale to standard if the features are in different units."
        )
    distinct = 1 + np.count_nonzero(sample[1:] != sample[:-1], axis=0)
    is_code = (distinct > 1) & (distinct <= _MOST_CODES) & (sample == np.rint(sample)).all(axis=0)
    is_code &= np.isin(names, list(set(steps.features) - set(steps.dates)))  # neither a date nor a part of a vector
    if is_code.any() and not is_code.all():
        codes = listing(repr(names[index]) for index in np.flatnonzero(is_code))
        warnings.append(
            f"Only a few whole numbers occur in {codes}, so they may be codes and not amounts. If so, leave them "
            "out of features, or upload with types=NAME:category."
        )
    return warnings
