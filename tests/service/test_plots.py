import io
import json
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread
from scipy.spatial.distance import cdist

from kume.plots.canvas import NOISE_GREY, PALETTE
from kume.plots.views import COMPARISON_VIEWS, job_views
from tests.support.data import IRIS

pytestmark = pytest.mark.parametrize("stack", ["embedded"], indirect=True)

IN_A_USERS_PROCESS = """
import io, json, sys, warnings
import matplotlib, matplotlib.figure, numpy as np
from kume.algorithms.specs.table import Column, ColumnInfo, Dataset

matplotlib.rcParams["svg.fonttype"] = "none"  # so that the file holds text as text
settings = lambda: (repr(dict.items(matplotlib.rcParams)), list(warnings.filters))
before = settings()
from kume.plots.job import job_figure

result, rows = json.load(sys.stdin)
table = {name: Column(np.array([row[name] for row in rows])) for name in result["features"]}
columns = [ColumnInfo(name=name, type="number", missing=0, feature=True) for name in table]
dataset = Dataset("table", len(rows), columns, lambda names: {name: table[name] for name in names})
for view in ("scatter", "profiles"):
    figure, file = job_figure(result, {"labels": np.array(result["labels"])}, dataset, list(table), view), io.StringIO()
    figure.savefig(file, format="svg")
    assert all(f">{name}</text>" in file.getvalue() for name in table)
    assert figure._repr_png_()[1:4] == b"PNG" and not figure.axes[0].spines["top"].get_visible()
assert settings() == before and "matplotlib.pyplot" not in sys.modules
"""


def colours_in(response):
    """Which of the first clusters' colours, and noise's, the picture holds."""
    assert response.status_code == 200, response.text
    pixels = imread(io.BytesIO(response.content))[..., :3].reshape(-1, 3)
    return [bool((np.abs(pixels - to_rgb(each)).max(axis=1) < 0.02).sum() > 10) for each in [*PALETTE[:4], NOISE_GREY]][
        :4
    ]


@pytest.mark.parametrize(
    ("request_body", "views"),
    [
        ({"algorithm": "mst", "params": {"cut": "zahn"}, "dataset": "iris"}, ["graph", "profiles"]),
        ({"algorithm": "agglomerative", "params": {"k": 3}, "dataset": "crabs"}, ["dendrogram", "profiles"]),
        (
            {
                "algorithm": "agglomerative",
                "params": {"k": 3, "linkage": "single"},
                "data": [n * n for n in range(3000)],
            },
            ["dendrogram", "profiles"],
        ),
        (
            {
                "algorithm": "svc",
                "params": {"q": 7, "outlier_fraction": 0.7},
                "dataset": "iris",
                "preprocess": {"components": [1, 2, 3]},
            },
            ["contour", "profiles"],
        ),
        ({"algorithm": "bond_energy", "params": {"k": 3}, "dataset": "iris"}, ["matrix", "profiles"]),
        ({"algorithm": "pam", "params": {"k": 3}, "kind": "distances", "data": cdist(IRIS, IRIS).tolist()}, []),
        ({"algorithm": "kmeans", "params": {"k": 3}, "dataset": "iris", "features": ["species"]}, []),
    ],
    ids=lambda value: value.get("algorithm") if isinstance(value, dict) else "",
)
def test_each_view_that_fits_is_drawn(kume, request_body, views):
    result = kume.result(**request_body)
    path = f"/jobs/{result['job_id']}/plot"
    assert job_views(result) == ["scatter", *views]
    for view in job_views(result):
        found = colours_in(kume.http.get(f"{path}.png?view={view}"))
        assert view == "matrix" or found == [True, True, True, False]
    refusal = kume.http.get(f"{path}.png?view=pie")
    assert refusal.status_code == 422 and "scatter" in refusal.json()["detail"]


@pytest.mark.parametrize("algorithm", ["mst", "hdbscan", "svc", "auto"])
@pytest.mark.parametrize("rows", [[[1, 2]], [[1, 2, 3], [1, 2, 3], [None, 1, 1]]])
def test_the_smallest_results_are_drawn(kume, algorithm, rows):
    result = kume.result(algorithm=algorithm, data=rows)
    assert {
        kume.http.get(f"/jobs/{result['job_id']}/plot.png?view={view}").status_code for view in job_views(result)
    } == {200}


def test_names_stay_text_and_columns_can_be_chosen(kume):
    names = ["$\\frac{x$", "--><script>alert(1)</script>", "plain"]
    result = kume.result(
        algorithm="kmeans", params={"k": 2}, data=[dict(zip(names, row, strict=False)) for row in IRIS.tolist()]
    )
    path = f"/jobs/{result['job_id']}/plot.svg"
    assert "% of the variance" in kume.http.get(path).text
    chosen = kume.http.get(path, params={"x": names[0], "y": names[1]})
    assert "frac{x$" in chosen.text and not any(
        "script" in element.tag for element in ElementTree.fromstring(chosen.content).iter()
    )
    assert kume.http.get(path, params={"x": "absent"}).status_code == 422


def test_a_figure_is_complete_and_leaves_the_users_settings_alone(kume):
    rows = [{"$x$": x, "$y_$": y} for x, y in IRIS[:, 2:].tolist()]
    given = json.dumps([kume.result(algorithm="kmeans", params={"k": 2}, data=rows), rows])
    subprocess.run([sys.executable, "-c", IN_A_USERS_PROCESS], input=given, text=True, check=True)


def test_a_prediction_is_drawn_from_its_own_columns(kume):
    rows = [dict(zip("abcd", row, strict=True)) for row in IRIS.tolist()]
    fitted = kume.result(algorithm="kmeans", params={"k": 3}, data=rows, preprocess={"log": ["a"]})["job_id"]

    def picture(job_id):
        return kume.http.get(f"/jobs/{job_id}/plot.png").raise_for_status().content

    respelled = [
        {"other": 1e3 * (at % 7), **{name.upper(): row[name] for name in "dcba"}} for at, row in enumerate(rows)
    ]
    for data in (IRIS.tolist(), respelled):
        predicted = kume.http.post(f"/jobs/{fitted}/predict?wait=200", json={"data": data}).json()["id"]
        assert picture(predicted) == picture(fitted)
        assert kume.http.get(f"/jobs/{predicted}/plot.png?view=profiles").status_code == 200


def test_each_view_of_a_comparison(kume):
    result = kume.compare(datasets=["random", "iris"], algorithms=["mst", "dbscan"], snr_db=[20, 10])
    path = f"/comparisons/{result['comparison_id']}/plot.png"
    for view in COMPARISON_VIEWS:
        pixels = imread(
            io.BytesIO(kume.http.get(path, params={"view": view, "dataset": "iris"}).raise_for_status().content)
        )
        assert (np.ptp(pixels[..., :3], axis=2) > 0.4).sum() > 200  # more than a message in grey
    assert kume.http.get(path, params={"dataset": "crabs"}).status_code == 422
