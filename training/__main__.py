"""Writes algorithms/evaluation/plausibility/weights.json. It takes a few minutes."""

import multiprocessing
import os

from kume.algorithms.evaluation.plausibility.judge import WEIGHTS_FILE
from training.examples import example
from training.network import fit

DATASETS = 1760

if __name__ == "__main__":
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with multiprocessing.get_context("spawn").Pool() as pool:
        WEIGHTS_FILE.write_text(fit(pool.map(example, range(DATASETS), 10)))
