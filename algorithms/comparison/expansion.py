"""From a study to its runs: datasets × settings × (one clean run, then noise levels × repeats)."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import pydantic_core

from kume.algorithms.comparison.study import Contender, Study
from kume.algorithms.specs.catalog import CATALOG, find_algorithm
from kume.algorithms.specs.errors import InvalidInput
from kume.algorithms.specs.recipe import DataChoices, Recipe
from kume.algorithms.specs.table import Dataset
from kume.algorithms.specs.validation import resolve


class PlannedRun(NamedTuple):
    dataset: str
    recipe: Recipe  # resolved, unless it was refused
    refusal: InvalidInput | None
    snr_db: float | None
    repeat: int | None
    baseline: int | None  # for a noisy run, the position of the same setting's clean run


def runs_per_dataset(study: Study) -> int:
    """Counted without listing them, so that a study that is far too large is quick to refuse."""
    settings = sum(math.prod(map(len, _grid(contender).values())) for contender in study.algorithms)
    return settings * (1 + len(set(study.snr_db)) * study.repeats)


def expand(study: Study, datasets: Mapping[str, Dataset], memory_limit: float) -> list[PlannedRun]:
    """A run that cannot be done keeps its place. A fault of the whole study, such as a missing column, is raised."""
    shared = Recipe(**{name: getattr(study, name) for name in (*DataChoices.model_fields, "min_cluster_size")})
    draws = list(itertools.product(dict.fromkeys(study.snr_db), range(study.repeats)))
    plan: list[PlannedRun] = []
    for (name, dataset), setting in itertools.product(datasets.items(), _settings(study)):
        # Copies are shallow, so all the runs share one list of truths or weights.
        clean, clean_position = shared.model_copy(update=setting), len(plan)
        for level, repeat in [(None, None), *draws]:
            recipe = clean if level is None else _with_noise(clean, level, repeat or 0)
            try:
                recipe, refusal = resolve(recipe, dataset, memory_limit), None
            except InvalidInput as error:
                refusal = error.with_traceback(None)
            baseline = None if level is None else clean_position
            plan.append(PlannedRun(name, recipe, refusal, level, repeat, baseline))
    first = plan[0].refusal
    if first and len(datasets) == 1 and all(str(run.refusal) == str(first) for run in plan):
        raise first
    return plan


def batches(plan: Sequence[PlannedRun]) -> list[list[int]]:
    """The positions of runs that differ only in their cut, and so share a build. Refused runs are in no batch."""
    groups: dict[bytes, list[int]] = {}
    for position, run in enumerate(plan):
        if not run.refusal:
            entry = CATALOG[run.recipe.algorithm]
            built_with = {name: value for name, value in run.recipe.params.items() if name not in entry.cut_params}
            key = pydantic_core.to_json([run.dataset, entry.name, built_with, run.snr_db, run.repeat])
            groups.setdefault(key, []).append(position)
    # Clean runs go first, so that a partial result is useful early.
    return sorted(groups.values(), key=lambda positions: plan[positions[0]].snr_db is not None)


def _grid(contender: Contender) -> dict[str, list[Any]]:
    entry = find_algorithm(contender.algorithm)
    if contender.grid is not None:
        return contender.grid
    still_needs_k = entry.needs_k and not {"k", "threshold"} & contender.params.keys()
    return entry.sweep if still_needs_k or not contender.params else {}


def _settings(study: Study) -> Iterator[dict[str, Any]]:
    for index, contender in enumerate(study.algorithms):
        grid = _grid(contender)
        for values in itertools.product(*grid.values()):
            params = contender.params | dict(zip(grid, values, strict=True))
            # A misspelt parameter is the study's fault, and not one run's.
            CATALOG[contender.algorithm].params.parse(params, f"algorithms.{index}.params")
            yield {"algorithm": contender.algorithm, "params": params}


def _with_noise(clean: Recipe, snr_db: float, repeat: int) -> Recipe:
    preprocess = clean.preprocess.model_copy(update={"snr_db": snr_db})
    return clean.model_copy(update={"preprocess": preprocess, "seed": (clean.seed + repeat) % 2**63})
