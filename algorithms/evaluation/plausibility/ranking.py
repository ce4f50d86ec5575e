"""Ranks partitions of the same rows. Plain numpy, so that the API can rank a comparison's runs with it too."""

from collections.abc import Callable, Sequence

import numpy as np

from kume.algorithms.evaluation.agreement import adjusted_rand, contingency

_FINALISTS = 16
_TEMPERATURE = 0.08
_CONSENSUS_SHARE = 0.4
_ALIKE = 0.98


def merits(plausibilities: Sequence[float], labels_of: Callable[[int], np.ndarray]) -> list[float]:
    """Each one's plausibility, blended with how well it agrees with the other plausible ones: a partition that lasts
    over thresholds, or that several methods find, is the safer choice."""
    own = np.array(plausibilities)
    finalists = np.argsort(-own, kind="stable")[:_FINALISTS]
    labels = [labels_of(int(index)) for index in finalists]
    agreement = np.eye(len(labels))
    for one in range(len(labels)):
        for other in range(one):
            agreement[one, other] = agreement[other, one] = adjusted_rand(contingency(labels[one], labels[other]))
    # n partitions that are nearly alike get √n votes between them: repeating a run must not make it right.
    votes = np.exp((own[finalists] - own.max()) / _TEMPERATURE) / np.sqrt((agreement > _ALIKE).sum(axis=1))
    blended = (1 - _CONSENSUS_SHARE) * own
    blended[finalists] += _CONSENSUS_SHARE * own[finalists] * np.maximum(0, agreement @ votes / votes.sum())
    return list(blended.tolist())
