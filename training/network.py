"""Fits the judge by Adam. It should both predict each score, and put the best candidate of a dataset first."""

import json

import numpy as np

from kume.algorithms.arrays import Floats
from kume.algorithms.evaluation.plausibility.evidence import NAMES
from kume.algorithms.evaluation.plausibility.judge import LIMIT
from training.examples import Example

_HIDDEN = 40
_STEPS = 9000
_DATASETS_A_STEP = 12
_DECAY = 2e-4
_SHARPNESS = 0.05  # candidates within about this of a dataset's best count as good choices
_RANKING_SHARE = 0.06
_NOISE_SHARE = 2.0


def fit(examples: list[Example]) -> str:
    """The weights file."""
    random, everything = np.random.default_rng(0), np.vstack([each.evidence for each in examples])
    means, deviations = everything.mean(axis=0), np.maximum(everything.std(axis=0), 1e-3)
    inputs = [np.clip((each.evidence - means) / deviations, -LIMIT, LIMIT) for each in examples]
    weights = [
        random.normal(0, 0.1, (len(NAMES), _HIDDEN)),
        np.zeros(_HIDDEN),
        random.normal(0, 0.1, _HIDDEN),
        np.zeros(1),
    ]
    momenta, squares = ([np.zeros_like(each) for each in weights] for _ in range(2))
    for step in range(1, _STEPS + 1):
        batch = random.integers(len(examples), size=_DATASETS_A_STEP)
        x = np.vstack([inputs[index] for index in batch])
        hidden = np.tanh(x @ weights[0] + weights[1])
        logits = np.split(hidden @ weights[2] + weights[3], np.cumsum([len(inputs[index]) for index in batch])[:-1])
        slope = np.concatenate([_slope(own, examples[index]) for own, index in zip(logits, batch, strict=True)]) / len(
            batch
        )
        back = np.outer(slope, weights[2]) * (1 - hidden**2)
        gradients = [
            x.T @ back + _DECAY * weights[0],
            back.sum(axis=0),
            hidden.T @ slope + _DECAY * weights[2],
            slope.sum(),
        ]
        rate = 0.006 * (1 - step / _STEPS) * min(1, step / 200)
        for weight, momentum, square, gradient in zip(weights, momenta, squares, gradients, strict=True):
            momentum += 0.1 * (gradient - momentum)
            square += 0.01 * (gradient**2 - square)
            weight -= rate * momentum / (np.sqrt(square) + 1e-8)
    return _as_text(means, deviations, weights)


def _slope(logits: Floats, example: Example) -> Floats:
    """Of the loss: each score's cross-entropy, and that of choosing among all, and among those with the true count."""
    slope: Floats = (1 / (1 + np.exp(-logits)) - example.scores) / len(logits)
    if not example.scores.any():  # with no structure, even the most convincing candidate must not convince
        slope += _NOISE_SHARE * _softmax(2 * logits) / (1 + np.exp(-logits))
    for among, share in ((np.ones(len(logits), bool), 1.0), (example.has_true_count, 0.4)):
        if among.any() and example.scores[among].max() > 0.3:
            slope[among] += (
                _RANKING_SHARE * share * (_softmax(2 * logits[among]) - _softmax(example.scores[among] / _SHARPNESS))
            )
    return slope


def _softmax(values: Floats) -> Floats:
    powers = np.exp(values - values.max())
    return np.asarray(powers / powers.sum())


def _as_text(means: Floats, deviations: Floats, weights: list[Floats]) -> str:
    def short(values: Floats) -> str:
        return json.dumps(np.round(values, 3).tolist())

    rows = [
        f'    "{name}": {{"mean": {mean:.4g}, "sd": {deviation:.4g}, "weights": {short(row)}}}'
        for name, mean, deviation, row in zip(NAMES, means, deviations, weights[0], strict=True)
    ]
    rest = {"hidden_biases": weights[1], "output_weights": weights[2], "output_bias": weights[3][0]}
    tail = ",\n".join(f'  "{name}": {short(values)}' for name, values in rest.items())
    return '{\n  "evidence": {\n' + ",\n".join(rows) + f"\n  }},\n{tail}\n}}\n"
