"""What a comparison's runs show: each algorithm at its best, how far they agree, and which run to take."""

import itertools
import statistics
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from kume.algorithms.comparison.runs import Record, Run, Runs
from kume.algorithms.evaluation.plausibility.ranking import merits
from kume.algorithms.specs.errors import counted
from kume.algorithms.specs.result import DROPPED

_MOST_COMPARED = 100  # jobs in one table of agreements
_JUDGED_ROWS = 2000


def findings(runs: Runs, agreement_of_all: bool = False) -> Record:
    """The runs and what they show. Agreement is between each algorithm's best run, or else between all the runs."""
    summary, agreement, recommendations = [], [], []
    for on_data in _grouped(runs.succeeded.values(), lambda run: run.data_key):
        clean = [run for run in on_data if run.snr_db is None] or on_data
        by_truth = all(run.summary["scores"]["adjusted_rand"] is not None for run in clean)
        quality = dict(zip((run.id for run in clean), _qualities(runs, clean, by_truth), strict=True))

        def merit(run: Run, quality: dict[str, float] = quality) -> tuple[float, float]:
            return quality[run.id], -run.summary["cost"]["flops"]

        by_algorithm = _grouped(clean, lambda run: run.algorithm)
        winners = [max(own, key=merit) for own in by_algorithm]
        summary += [_summary(runs, best, own) for best, own in zip(winners, by_algorithm, strict=True)]
        if len(compared := on_data[:_MOST_COMPARED] if agreement_of_all else winners) > 1:
            agreement.append(_agreement(runs, compared))
        best = max(winners, key=merit)
        reason = _reason(runs, best, len(clean), by_truth)
        recommendations.append(
            {"dataset": best.dataset, "job_id": best.id, "reason": reason, "pareto": list(_pareto(clean, quality))}
        )
    return {
        "runs": list(map(runs.record, runs.all)),
        "summary": summary,
        "agreement": agreement,
        "recommendations": recommendations,
    }


def _grouped(runs: Iterable[Run], key: Callable[[Run], Hashable]) -> list[list[Run]]:
    groups: dict[Hashable, list[Run]] = {}
    for run in runs:
        groups.setdefault(key(run), []).append(run)
    return list(groups.values())


def _qualities(runs: Runs, clean: Sequence[Run], by_truth: bool) -> list[float]:
    if by_truth:
        return [run.summary["scores"]["adjusted_rand"] for run in clean]
    random, count = np.random.default_rng(0), clean[0].rows
    weights = runs.weights(clean[0]) if all(run.weights == clean[0].weights for run in clean) else None
    if weights is None:
        rows = random.permutation(count)[:_JUDGED_ROWS]
    else:
        rows = random.choice(count, _JUDGED_ROWS, p=weights / weights.sum())

    def labels_of(index: int) -> np.ndarray:
        labels = runs.labels(clean[index].id)[rows]
        return np.where(labels == DROPPED, -1, labels)

    return merits([run.summary["scores"]["plausibility"] or 0.0 for run in clean], labels_of)


def _robustness(runs: Runs, clean: Run) -> list[Record]:
    levels = []
    for noisy in _grouped(runs.noisy_runs_of.get(clean.id, ()), lambda run: run.snr_db):
        values = [runs.robustness[run.id] for run in noisy]
        spread = {
            "mean": statistics.fmean(values),
            "sd": statistics.pstdev(values),
            "min": min(values),
            "max": max(values),
        }
        levels.append({"snr_db": noisy[0].snr_db, **spread, "runs": len(values)})
    return levels


def _summary(runs: Runs, best: Run, own: Sequence[Run]) -> Record:
    shown = runs.record(best)
    kept = {name: shown[name] for name in ("dataset", "algorithm", "job_id", "params", "n_clusters", "scores", "cost")}
    return kept | {
        "robustness": _robustness(runs, best),
        "stable_range": max(_stable_ranges(own), key=lambda each: each["settings"], default=None),
    }


def _stable_ranges(own: Sequence[Run]) -> Iterator[Record]:
    """Consecutive values of one numeric parameter, with the others held, that give the same number of clusters."""
    for name in own[0].params:
        along = [run for run in own if type(run.params.get(name)) in (int, float) and name != "k"]
        for line in _grouped(along, lambda run, name=name: repr(run.params | {name: None})):  # type: ignore[misc]
            line.sort(key=lambda run: run.params[name])
            shown = _scaled_parameter(line[0]) if name == "default_factor" else name
            for (clusters, trivial), steady in itertools.groupby(
                line, lambda run: (run.summary["n_clusters"], run.summary["is_trivial"])
            ):
                values = sorted({run.summary["params"][shown] for run in steady})
                if len(values) > 1 and not trivial:
                    yield {
                        "parameter": shown,
                        "low": values[0],
                        "high": values[-1],
                        "n_clusters": clusters,
                        "settings": len(values),
                    }


def _scaled_parameter(run: Run) -> str:
    """The parameter that `default_factor` multiplies: the one whose default came from the data."""
    resolved = (
        name for name, value in run.summary["params"].items() if run.params[name] is None and isinstance(value, float)
    )
    return next(resolved, "default_factor")


def _agreement(runs: Runs, compared: Sequence[Run]) -> Record:
    table: Any = np.eye(len(compared))
    for one, other in itertools.combinations(range(len(compared)), 2):
        table[one, other] = table[other, one] = runs.agreement(compared[one], compared[other])
    return {"dataset": compared[0].dataset, "job_ids": [run.id for run in compared], "adjusted_rand": table.tolist()}


def _pareto(clean: Sequence[Run], quality: dict[str, float]) -> Iterator[str]:
    best = -np.inf
    for run in sorted(clean, key=lambda run: (run.summary["cost"]["flops"], -quality[run.id])):
        if quality[run.id] > best:
            best = quality[run.id]
            yield run.id


def _reason(runs: Runs, best: Run, count: int, by_truth: bool) -> str:
    scores, cost = best.summary["scores"], best.summary["cost"]
    if by_truth:
        why = f"agrees best with the truth (adjusted Rand index {scores['adjusted_rand']:.3f})"
    else:
        why = f"ranks first by plausibility ({scores['plausibility'] or 0:.2f}) and by agreement with the others"
    flops = f"{'' if cost['flops_exact'] else 'an estimated '}{cost['flops']:,} flops"
    found = f"{best.algorithm} with {counted(best.summary['n_clusters'], 'cluster')}"
    reason = f"Of {counted(count, 'run')}, {found} {why}, for {flops}."
    if levels := _robustness(runs, best):
        worst = min(levels, key=lambda level: level["snr_db"])
        reason += f" At {worst['snr_db']:g} dB its robustness is {worst['mean']:.2f}."
    return reason
