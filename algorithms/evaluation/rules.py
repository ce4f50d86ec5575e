"""A short rule for each cluster, from a small classification tree on the features in their own units."""

import math

import numpy as np

from kume.algorithms.arrays import Floats, Ints, Longs
from kume.algorithms.evaluation.copies import samples, weights_of
from kume.algorithms.evaluation.dates import Calendar
from kume.algorithms.geometry.splits import Split, grow_splits, leaves_of
from kume.algorithms.neighbors.centers import cluster_means
from kume.algorithms.preparation.prepare import Prepared

_WORK = 4_000_000  # rows × features × clusters, for one level of the tree
_MOST_LEVELS = 30  # of one category
_MOST_QUESTIONS = 64
_SPARE_LEAVES = 2

Question = tuple[str, str | None]  # a feature, and the level that it is compared with if it is a category
Bounds = dict[int, tuple[float, float]]


def cluster_rules(prepared: Prepared, labels: Ints, count: int) -> tuple[list[str | None], float]:
    """Rules that never overlap, and the share of the labelled rows, by weight, that they put in the right cluster."""
    questions, answers = _questions(prepared)
    labelled = np.flatnonzero(labels >= 0)
    size = int(np.clip(_WORK // (min(len(questions), _MOST_QUESTIONS) * count), 10 * count, 3000))
    ((sample, _, stands_for),) = samples(labelled, prepared.weights, 0, size)
    weights, least_gain = None if prepared.weights is None else stands_for, 0.03 * stands_for.sum() / count
    asked = _most_telling(answers[sample], labels[sample], count, weights)
    targets = np.eye(count)[labels[sample]]
    splits = grow_splits(
        answers[np.ix_(sample, asked)], targets, count + _SPARE_LEAVES, least_gain=least_gain, weights=weights
    )
    splits = [split._replace(feature=int(asked[split.feature])) for split in splits]
    leaves = leaves_of(answers, np.array(splits, np.float64).reshape(-1, 4))
    votes = np.bincount(leaves * (count + 1) + labels + 1, prepared.weights, minlength=(len(splits) + 1) * (count + 1))
    votes = votes.reshape(-1, count + 1)[:, 1:]
    winners = votes.argmax(axis=1)
    names = prepared.preparation.names
    calendars = {name: Calendar(prepared.original[:, names.index(name)]) for name in prepared.preparation.dates}
    conditions = {leaf: _worded(bounds, questions, calendars) for leaf, bounds in _leaf_bounds(splits, winners).items()}
    rules: list[str | None] = []
    for cluster in range(count):
        own = [
            conditions[leaf]
            for leaf in np.argsort(-votes[:, cluster], kind="stable")
            if winners[leaf] == cluster and leaf in conditions
        ]
        rules.append(" or ".join(f"({each})" if len(own) > 1 and " and " in each else each for each in own) or None)
    return rules, float(votes.max(axis=1).sum() / votes.sum())


def _most_telling(answers: Floats, labels: Ints, count: int, weights: Floats | None) -> Longs:
    """Each cluster's most unusual column, then each one's second, and so on."""
    if answers.shape[1] <= _MOST_QUESTIONS:
        return np.arange(answers.shape[1])
    centered = answers - answers[0]
    centered -= np.average(centered, axis=0, weights=weights)
    deviations = np.sqrt(np.average(np.square(centered), axis=0, weights=weights))
    unusual = np.abs(cluster_means(centered, labels, count, weights)) / np.maximum(deviations, 1e-300)
    places = np.argsort(np.argsort(-unusual, axis=1, kind="stable"), axis=1).min(axis=0)
    return np.sort(np.argsort(places, kind="stable")[:_MOST_QUESTIONS])


def _questions(prepared: Prepared) -> tuple[list[Question], Floats]:
    original, preparation = prepared.original, prepared.preparation
    if not preparation.levels:
        return [(name, None) for name in preparation.names], original
    questions: list[Question] = []
    answers = []
    for place, levels in preparation.runs():
        if levels is None:
            questions += [(name, None) for name in preparation.names[place]]
            answers.append(original[:, place])
            continue
        name, values, levels = preparation.names[place.start], original[:, place.start], levels or [""]
        known = values < len(levels)
        counts = np.bincount(values[known].astype(np.int64), weights_of(known, prepared.weights), len(levels))
        for code in np.argsort(-counts, kind="stable")[:_MOST_LEVELS].tolist():
            questions.append((name, levels[code]))
            answers.append(values == code)
    return questions, np.column_stack(answers).astype(np.float64, copy=False)


def _leaf_bounds(splits: list[Split], winners: np.ndarray) -> dict[int, Bounds]:
    """Leaves out each split under which every leaf goes to the same cluster."""
    needed, is_divided = [], [False] * len(winners)
    for new, split in reversed(list(enumerate(splits, 1))):
        if is_divided[split.leaf] or is_divided[new] or winners[split.leaf] != winners[new]:
            is_divided[split.leaf] = True
            needed.append((new, split))
    leaves: dict[int, Bounds] = {0: {}}
    for new, (leaf, question, threshold, _) in reversed(needed):
        low, high = leaves[leaf].get(question, (-math.inf, math.inf))
        leaves[new] = leaves[leaf] | {question: (threshold, high)}
        leaves[leaf][question] = (low, threshold)
    return leaves


def _worded(bounds: Bounds, questions: list[Question], calendars: dict[str, Calendar]) -> str:
    parts = []
    for question, (low, high) in bounds.items():
        name, level = questions[question]
        if level is not None:
            parts.append(f"{name} {'==' if low > 0 else '!='} {level!r}")
            continue
        below, above = (
            repr(calendars[name].at_most(each) if name in calendars and math.isfinite(each) else each).removesuffix(
                ".0"
            )
            for each in (low, high)
        )
        parts.append(
            f"{name} <= {above}"
            if low == -math.inf
            else f"{name} > {below}"
            if high == math.inf
            else f"{below} < {name} <= {above}"
        )
    return " and ".join(parts)
