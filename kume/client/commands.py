"""The commands themselves. They import the rest when they run, so that `--help` is quick."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

File = Annotated[Path, Argument(exists=True, dir_okay=False, help="A table.")]
Features = Annotated[list[str] | None, Option("--feature", "-f", help="A column to use; repeat for more.")]
Truth = Annotated[str | None, Option(help="A column of known classes.")]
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


def run(
    file: File,
    algorithm: Annotated[str, Option("--algorithm", "-a")] = "auto",
    params: Annotated[list[str] | None, Option("--param", "-p", help="Such as k=3; repeat for more.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", dir_okay=False, help="Write the table with its clusters.")
    ] = None,
    features: Features = None,
    truth: Truth = None,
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
    request = {
        "algorithm": algorithm,
        "params": {name: _value(text) for name, text in _pairs(params)},
        "min_cluster_size": min_cluster_size,
    }
    request |= {"features": features, "truth": truth, "metric": metric, "preprocess": {"scale": scale}}
    _carry_out("jobs", request, file, reading, output, plot, view, as_json, url)


def compare(
    file: File,
    algorithms: Annotated[
        list[str] | None, Option("--algorithm", "-a", help="Repeat for more. Default: ten of them.")
    ] = None,
    snr_db: Annotated[list[float] | None, Option(help="A noise level to try; repeat for more.")] = None,
    repeats: Annotated[int, Option(help="Draws of the noise at each level.")] = 1,
    output: Annotated[Path | None, Option("--output", "-o", dir_okay=False, help="Write every run as CSV.")] = None,
    features: Features = None,
    truth: Truth = None,
    metric: Metric = "euclidean",
    scale: Scale = "none",
    reading: Reading = None,
    plot: Plot = None,
    view: PlotView = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Compare algorithms on a file."""
    request: dict[str, Any] = {
        "snr_db": snr_db or [],
        "repeats": repeats,
        **({"algorithms": algorithms} if algorithms else {}),
    }
    request |= {"features": features, "truth": truth, "metric": metric, "preprocess": {"scale": scale}}
    _carry_out("comparisons", request, file, reading, output, plot, view, as_json, url)


def _carry_out(
    kind: str,
    request: dict[str, Any],
    file: Path,
    reading: list[str] | None,
    output: Path | None,
    plot: Path | None,
    view: str | None,
    as_json: bool,
    url: str | None,
) -> None:
    from kume.client.connection import connected
    from kume.client.printing import print_comparison, print_result, print_warnings

    if plot and plot.suffix not in (".png", ".svg"):
        raise BadParameter("--plot must end in .png or .svg")
    for target in filter(None, (output, plot)):
        if not target.parent.is_dir() or target.resolve() == file.resolve():
            raise BadParameter(f"{target} must be in a folder that exists, and must not be the input")
    with connected(url) as service:
        dataset = service.upload(file, _pairs(reading))
        print_warnings(dataset["warnings"])
        path = service.finish(
            kind, request | ({"dataset": dataset["id"]} if kind == "jobs" else {"datasets": [dataset["id"]]})
        )
        result = service.call(f"{path}/result")
        if output:
            service.download(f"{path}/result.csv", output)
        if plot:
            service.download(f"{path}/plot{plot.suffix}" + f"?view={view}" * bool(view), plot)
    print_warnings(result.get("warnings", ()))
    if as_json:
        print(json.dumps(result))
    else:
        (print_result if kind == "jobs" else print_comparison)(result)


def _pairs(texts: list[str] | None) -> list[tuple[str, str]]:
    if wrong := [text for text in texts or () if "=" not in text]:
        raise BadParameter(f"{wrong[0]!r} must be NAME=VALUE")
    return [(name, value) for name, _, value in (text.partition("=") for text in texts or ())]


def _value(text: str) -> Any:
    with suppress(ValueError):
        return json.loads(text)
    return text
