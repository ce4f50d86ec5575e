"""A partition's **plausibility**: the adjusted Rand index that it is expected to have with the true classes.

A network with one hidden layer weighs the evidence. `python -m training` fits it, on synthetic data alone.
"""

import json
from functools import cache
from pathlib import Path

import numpy as np

from kume.algorithms.arrays import Floats

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
LIMIT = 4  # evidence is clipped to this many standard deviations of what the fitting saw


@cache
def _network() -> tuple[Floats, ...]:
    stored = json.loads(WEIGHTS_FILE.read_text())
    inputs = stored["evidence"].values()
    parts = [[each[name] for each in inputs] for name in ("mean", "sd", "weights")]
    return tuple(map(np.array, [*parts, stored["hidden_biases"], stored["output_weights"], stored["output_bias"]]))


def plausibility(evidence: Floats | None) -> float:
    if evidence is None:
        return 0.0
    means, deviations, weights, biases, output_weights, output_bias = _network()
    hidden = np.tanh(np.clip((evidence - means) / deviations, -LIMIT, LIMIT) @ weights + biases)
    return float(1 / (1 + np.exp(-(hidden @ output_weights + output_bias))))
