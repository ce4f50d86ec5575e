"""`kume run` and `kume compare`."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any
lazy import json

from typer import Argument, BadParameter, Option

lazy from kume.algorithms.specs.errors import InvalidInput
lazy from kume.cli.embedded import service_url
lazy from kume.client import Client, ServiceError
lazy from kume.comparison import Comparison
lazy from kume.display import printable
lazy from kume.result import Result

File = Annotated[Path, Argument(exists=True, dir_okay=False, help="A table.")]
Features = Annotated[list[str] | None, Option("--feature", "-f", help="A column to use; repeat for more.")]
Truth = Annotated[str | None, Option(help="A column of known classes.")]
Weights = Annotated[str | None, Option(metavar="COLUMN", help="A column that says how much each row counts.")]
Metric = Annotated[str, Option(help="Such as manhattan, cosine or gower.")]
Scale = Annotated[str, Option(help="none, standard, minmax or robust.")]
Reading = Annotated[list[str] | None, Option("--read", help="A reading option, such as decimal=, or kind=distances.")]
Plot = Annotated[Path | None, Option(dir_okay=False, help="Write a picture, as .png or .svg.")]
PlotView = Annotated[str | None, Option(help="Which picture.")]
AsJson = Annotated[bool, Option("--json", help="Print the whole result as JSON.")]
Url = Annotated[
    str | None,
    Option(envvar="KUME_URL", help="The service. Default: the one on port 8000, or one started for this call."),
]

_REPEATABLE_READING_OPTIONS = ("missing_values", "types")


def run(
    file: File,
    algorithm: Annotated[str, Option("--algorithm", "-a", help="Such as kmeans or hdbscan.")] = "auto",
    params: Annotated[list[str] | None, Option("--param", "-p", help="Such as k=3; repeat for more.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", dir_okay=False, help="Write the table with its clusters.")
    ] = None,
    save: Annotated[Path | None, Option(dir_okay=False, help="Write the model file, for kume.load.")] = None,
    features: Features = None,
    truth: Truth = None,
    weights: Weights = None,
    metric: Metric = "euclidean",
    scale: Scale = "none",
    min_cluster_size: Annotated[int, Option(help="Smaller clusters become noise.")] = 1,
    reading: Reading = None,
    plot: Plot = None,
    view: PlotView = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Cluster a file."""
    _check_targets(file, plot, output, save)
    fields = _data_choices(features, truth, weights, metric, scale)
    fields |= {"params": {name: _value(text) for name, text in _pairs(params)}, "min_cluster_size": min_cluster_size}
    with _uploaded(file, reading, url) as (client, dataset):
        result = client.cluster(algorithm=algorithm, dataset=dataset["id"], **fields)
        _download(client, f"/jobs/{result.job_id}", {"result.csv": output, "model": save}, plot, view)
    _show(result, as_json, dataset["warnings"])


def compare(
    file: File,
    algorithms: Annotated[
        list[str] | None, Option("--algorithm", "-a", help="Repeat for more. Default: ten of them.")
    ] = None,
    snr_db: Annotated[list[float] | None, Option(help="A noise level to try; repeat for more.")] = None,
    repeats: Annotated[int, Option(help="Draws of the noise at each level.")] = 1,
    output: Annotated[Path | None, Option("--output", "-o", dir_okay=False, help="Write every run as CSV.")] = None,
    save: Annotated[Path | None, Option(dir_okay=False, help="Write the recommended run's model file.")] = None,
    features: Features = None,
    truth: Truth = None,
    weights: Weights = None,
    metric: Metric = "euclidean",
    scale: Scale = "none",
    reading: Reading = None,
    plot: Plot = None,
    view: PlotView = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Compare algorithms on a file."""
    _check_targets(file, plot, output, save)
    fields = _data_choices(features, truth, weights, metric, scale)
    fields |= {"snr_db": snr_db or [], "repeats": repeats}
    with _uploaded(file, reading, url) as (client, dataset):
        comparison = client.compare(algorithms=algorithms or None, datasets=[dataset["id"]], **fields)
        if (answer := comparison.to_dict())["status"] != "succeeded":
            raise InvalidInput(next(run["error"]["detail"] for run in comparison.runs if run["error"]))
        _download(client, f"/comparisons/{answer['comparison_id']}", {"result.csv": output}, plot, view)
        if save:
            client.download(f"/jobs/{comparison.recommendations[0]['job_id']}/model", save)
    _show(comparison, as_json, dataset["warnings"])


def _check_targets(file: Path, plot: Path | None, *others: Path | None) -> None:
    """Before the work, which may be long."""
    if plot and plot.suffix not in (".png", ".svg"):
        raise BadParameter("--plot must end in .png or .svg")
    taken = {file.resolve()}
    for target in filter(None, (plot, *others)):
        if not target.parent.is_dir() or target.resolve() in taken:
            raise BadParameter(f"{target} must be in a folder that exists, and must not be the input or another output")
        taken.add(target.resolve())


def _data_choices(
    features: list[str] | None, truth: str | None, weights: str | None, metric: str, scale: str
) -> dict[str, Any]:
    named = {"features": features, "truth": truth, "weights": weights, "metric": metric, "preprocess": {"scale": scale}}
    return {name: value for name, value in named.items() if value is not None}


@contextmanager
def _uploaded(file: Path, reading: list[str] | None, url: str | None) -> Iterator[tuple[Client, dict[str, Any]]]:
    """A client, and the file as its service read it. A failure within ends the command, with its message."""
    pairs = _pairs(reading)
    options: dict[str, Any] = dict(pairs)
    for repeatable in options.keys() & _REPEATABLE_READING_OPTIONS:
        options[repeatable] = [value for name, value in pairs if name == repeatable]
    name, kind = options.pop("name", None), options.pop("kind", "table")
    try:
        with service_url(url) as found, Client(found) as client:
            dataset = client.upload(file, name=name, kind=kind, reading=options)
            _warn(dataset["warnings"])  # now, since they may explain a failure
            yield client, dataset
    except (InvalidInput, ServiceError, OSError) as error:
        raise SystemExit(f"kume: {printable(str(error))}") from None
    except KeyboardInterrupt as interrupt:
        _warn(getattr(interrupt, "__notes__", ()))
        raise


def _download(
    client: Client, route: str, targets: Mapping[str, Path | None], plot: Path | None, view: str | None
) -> None:
    for name, target in targets.items():
        if target:
            client.download(f"{route}/{name}", target)
    if plot:
        client.download(f"{route}/plot{plot.suffix}", plot, **({"view": view} if view else {}))


def _show(answer: Result | Comparison, as_json: bool, shown_warnings: list[str]) -> None:
    report = answer.report()
    _warn(warning for warning in report.warnings if warning not in shown_warnings)
    print(json.dumps(answer.to_dict()) if as_json else report._replace(warnings=()).text())


def _warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(f"warning: {printable(warning)}", file=sys.stderr)


def _pairs(texts: list[str] | None) -> list[tuple[str, str]]:
    if wrong := [text for text in texts or () if "=" not in text]:
        raise BadParameter(f"{wrong[0]!r} must be NAME=VALUE")
    return [(name, value) for name, _, value in (text.partition("=") for text in texts or ())]


def _value(text: str) -> Any:
    """JSON, or else the text itself. So is `NaN`, which would otherwise be sent as null and mean the default."""
    with suppress(ValueError):
        return json.loads(text, parse_constant=str)
    return text
