"""Searches the candidates, on a sample if the input is large, and ranks them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from hashlib import sha1
from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Floats, Ints
from kume.algorithms.clustering import Points
from kume.algorithms.compute import progress
from kume.algorithms.evaluation.plausibility.evidence import Survey
from kume.algorithms.evaluation.plausibility.judge import plausibility
from kume.algorithms.evaluation.plausibility.ranking import merits
from kume.algorithms.partitional.weights import are_equal, capped, sample_by_weight
from kume.algorithms.selection.candidates import Candidate, offer_candidates

SAMPLE_ROWS = 8000
_LEAST_ROWS = 50  # to judge by, however few rows hold most of the weight
_MOST_NOISE = 0.25


class Judged(NamedTuple):
    candidate: Candidate
    view: int  # which preparation of the data it was made on
    evidence: Floats | None
    plausibility: float


class Size(NamedTuple):
    """The data is about as informative as this many rows, each of this weight."""

    rows: int
    weight: float


class Ranking(NamedTuple):
    best_first: list[Judged]
    rows: Ints  # the points that the candidates label
    size: Size  # of the whole data


def search(views: Sequence[Points], k: int | None, judge: Callable[[Floats | None], float] = plausibility) -> Ranking:
    """`views` are the same rows, prepared in different ways."""
    count, features = views[0].space.points.shape
    size, most = _effective_size(views[0]), SAMPLE_ROWS if features <= 4 else SAMPLE_ROWS // 2
    # No row is drawn twice, since copies would look like dense spots. So the rows drawn can be dense where the weight
    # is only if enough of the light ones are left out.
    rows, stands_for = sample_by_weight(views[0], min(most, size.rows), k or 1, views[0].random())
    weights = None if are_equal(stands_for) else stands_for
    judged: list[Judged] = []
    for view, data in enumerate(views if count > 1 else ()):
        sample = replace(data, space=data.space.subset(rows), rows=data.rows[rows], weights=weights)
        with progress.step(view / len(views), (view + 1) / len(views)):
            judged += _judge_all(sample, view, k, count, judge)
    if not judged:
        return Ranking([], rows, size)
    blended = merits([each.plausibility for each in judged], lambda index: judged[index].candidate.labels)
    return Ranking(
        [judged[index] for index in np.argsort(np.negative(np.round(blended, 9)), kind="stable")], rows, size
    )


def _effective_size(data: Points) -> Size:
    """Kish's (1965) effective sample size."""
    if data.weights is None:
        return Size(len(data.rows), 1)
    weights = capped(data.weights, _LEAST_ROWS)
    typical = float(np.average(weights, weights=weights))
    return Size(round(weights.sum() / typical), typical)


def _judge_all(
    data: Points, view: int, k: int | None, all_rows: int, judge: Callable[[Floats | None], float]
) -> list[Judged]:
    with progress.step(0, 0):
        survey = Survey(data.space, data.seed)
    judged: list[Judged] = []
    seen: dict[bytes, Floats | None] = {}

    def offer(candidates: Iterable[Candidate]) -> list[float]:
        with progress.step(0, 0):
            first = len(judged)
            for candidate in candidates:
                if (key := sha1(candidate.labels.data).digest()) not in seen:
                    seen[key] = survey.evidence(candidate.labels)
                judged.append(Judged(candidate, view, seen[key], judge(seen[key])))
        return [each.plausibility for each in judged[first:]]

    offer_candidates(data, k, all_rows, offer)
    if k:  # whoever names k wants the rows divided, and not mostly set aside
        return [
            each
            for each in judged
            if each.candidate.clusters == k and (each.candidate.labels < 0).mean() <= _MOST_NOISE
        ]
    return [each for each in judged if each.evidence is not None]
