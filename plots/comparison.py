"""The pictures of a comparison, on one of its datasets."""

import math
from collections.abc import Callable
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from kume.algorithms.comparison.runs import Record
from kume.algorithms.specs.errors import InvalidInput, counted, listing
from kume.plots.canvas import INK, colour, draw_points, drawn, marker, say, set_title
from kume.plots.plane import PlottedJob, plane_of, thinned
from kume.plots.views import COMPARISON_VIEWS, check_view


def comparison_figure(
    result: Record, job_of: Callable[[str], PlottedJob], view: str = "partitions", dataset: str | None = None
) -> Figure:
    """`result` is a comparison's runs and findings, as the API gives them. `job_of` takes a run's `job_id`."""
    check_view(view, COMPARISON_VIEWS)
    names = list(dict.fromkeys(run["dataset"] for run in result["runs"])) or [""]
    if dataset not in (None, *names):
        raise InvalidInput(f"this comparison's datasets are: {listing(names)}", "dataset")
    chart = _Chart(result, job_of, dataset or names[0])
    if not chart.best:
        return drawn(lambda figure: say(figure, "No run on this dataset has succeeded."))
    return drawn(getattr(chart, view))


class _Chart:
    def __init__(self, result: Record, job_of: Callable[[str], PlottedJob], dataset: str) -> None:
        self._job_of = job_of
        self.best = [each for each in result["summary"] if each["dataset"] == dataset]
        self._pareto: list[str] = next(
            (each["pareto"] for each in result["recommendations"] if each["dataset"] == dataset), []
        )
        self._clean = [
            run for run in result["runs"] if run["dataset"] == dataset and run["cost"] and run["snr_db"] is None
        ]
        has_truth = all(each["scores"]["adjusted_rand"] is not None for each in self.best)
        self._score, self._score_name = (
            ("adjusted_rand", "Adjusted Rand index") if has_truth else ("plausibility", "Plausibility")
        )

    def partitions(self, figure: Figure) -> None:
        first = self._job_of(self.best[0]["job_id"])
        rows = thinned(first.arrays["labels"], 4000)
        plane = plane_of(first, rows)
        for axes, best in self._panels(figure, self.best):
            draw_points(axes, plane.at(rows), self._job_of(best["job_id"]).arrays["labels"][rows], 0.6)
            found = f"{counted(best['n_clusters'], 'cluster')}, {best['scores'][self._score] or 0:.2f}"
            set_title(axes, f"{best['algorithm']}\n{found}", 9)
            axes.set(xticks=[], yticks=[])
        figure.suptitle(
            f"Each algorithm's best partition, with its {self._score_name[0].lower()}{self._score_name[1:]}",
            fontsize=11,
        )
        figure.supxlabel(plane.x_name, fontsize=10)
        figure.supylabel(plane.y_name, fontsize=10)

    def tradeoff(self, figure: Figure) -> None:
        axes = figure.subplots()

        def places(runs: list[Record]) -> list[list[float]]:
            return [[max(1, run["cost"]["flops"]) for run in runs], [run["scores"][self._score] or 0 for run in runs]]

        for index, best in enumerate(self.best):
            own = [run for run in self._clean if run["algorithm"] == best["algorithm"]]
            axes.plot(*places(own), marker(index), color=colour(index), alpha=0.8, label=_name(best))
        front = sorted(
            (run for run in self._clean if run["job_id"] in self._pareto), key=lambda run: run["cost"]["flops"]
        )
        axes.step(*places(front), where="post", color=INK, lw=0.8, zorder=0, label="Pareto front")
        axes.set(xlabel="Flops", ylabel=self._score_name)
        set_title(axes, "Quality against cost, for every clean run")
        _logarithmic(axes)
        figure.legend(loc="outside right upper")

    def cost(self, figure: Figure) -> None:
        measures = {"Flops": "flops", "Seconds": "wall_seconds", "Peak bytes": "peak_memory_bytes"}
        for axes, (title, name) in zip(figure.subplots(1, 3, sharey=True), measures.items(), strict=True):
            values = [best["cost"][name] for best in self.best]
            bars = axes.barh([_name(best) for best in self.best], values, color=list(map(colour, range(len(values)))))
            axes.bar_label(bars, list(map(_compact, values)), padding=3, fontsize=8)
            set_title(axes, title)
            axes.set(xticks=[], xlim=(0, 1.35 * max(values) or 1), ylim=(len(values) - 0.4, -0.6))
            axes.spines["bottom"].set_visible(False)
        figure.suptitle("The cost of each algorithm's best setting", fontsize=11)

    def clusters(self, figure: Figure) -> None:
        swept = [
            (index, best, *found) for index, best in enumerate(self.best) if (found := self._sweep(best["algorithm"]))
        ]
        if not swept:
            return say(figure, "No algorithm was run over a range of thresholds.")
        for axes, (index, best, name, points) in self._panels(figure, swept):
            axes.plot(*zip(*points, strict=True), marker="o", ms=4, color=colour(index))
            set_title(axes, best["algorithm"], 9)
            axes.set(xlabel=name, ylim=(0, None))
            axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
        figure.supylabel("Clusters", fontsize=10)
        return None

    def robustness(self, figure: Figure) -> None:
        if not any(best["robustness"] for best in self.best):
            return say(figure, "There are no noisy runs to show: add snr_db to the comparison.")
        axes = figure.subplots()
        for index, best in enumerate(self.best):
            if levels := sorted(best["robustness"], key=lambda level: level["snr_db"]):
                snr, mean, low, high = ([level[name] for level in levels] for name in ("snr_db", "mean", "min", "max"))
                axes.plot(snr, mean, marker=marker(index), color=colour(index), label=best["algorithm"])
                axes.fill_between(snr, low, high, color=colour(index), alpha=0.08, lw=0)
        axes.invert_xaxis()
        axes.set(
            xlabel="Signal-to-noise ratio in dB: noisier to the right",
            ylabel="Adjusted Rand index against the clean run",
        )
        set_title(axes, "Robustness of each best setting, with its range over repeats")
        figure.legend(loc="outside right upper")
        return None

    def _sweep(self, algorithm: str) -> tuple[str, list[tuple[float, int]]] | None:
        """The numeric parameter that was given the most values, and the number of clusters at each."""
        own = [run for run in self._clean if run["algorithm"] == algorithm]
        lines = {
            name: sorted(
                {
                    (run["params"][name], run["n_clusters"])
                    for run in own
                    if type(run["params"].get(name)) in (int, float)
                }
            )
            for name in (own[0]["params"] if own else ())
            if name not in ("k", "default_factor")
        }
        values: Callable[[str], int] = lambda name: len({value for value, _ in lines[name]})  # noqa: E731
        return (name, lines[name]) if lines and values(name := max(lines, key=values)) > 1 else None

    def _panels(self, figure: Figure, items: list[Any]) -> list[tuple[Axes, Any]]:
        across = min(4, math.ceil(math.sqrt(len(items) * 1.3)), len(items))
        down = math.ceil(len(items) / across)
        figure.set_figheight(max(5.2, 2.1 * down))
        return [(figure.add_subplot(down, across, place), item) for place, item in enumerate(items, 1)]


def _name(best: Record) -> str:
    return str(best["algorithm"]) + ("" if best["cost"]["flops_exact"] else " (flops estimated)")


def _compact(value: float, _: object = None) -> str:
    for size, suffix in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if value >= size:
            return f"{value / size:.3g}{suffix}"
    return f"{value:.2g}" if value < 100 else f"{value:.0f}"


def _logarithmic(axes: Axes) -> None:
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.xaxis.set_major_formatter(FuncFormatter(_compact))
    axes.xaxis.set_minor_formatter(NullFormatter())
