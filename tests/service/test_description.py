"""The service's description of itself."""

import re

from kume.algorithms.specs.catalog import CATALOG


def test_algorithms_are_listed_with_their_schemas(kume):
    items = kume.http.get("/algorithms").json()["items"]
    assert [item["name"] for item in items] == sorted(CATALOG)
    kmeans = kume.http.get("/algorithms/kmeans").json()
    assert kmeans in items and kmeans["schema"]["required"] == ["k"] and kmeans["inputs"] == ["table"]


def test_the_docs_page_loads_nothing_from_elsewhere(kume):
    links = re.findall(r'(?:src|href)="([^"]+)"', kume.http.get("/docs").text)
    assert len(links) >= 2 and all(re.match("/[^/]", link) for link in links)
    assert {kume.http.get(link).status_code for link in links} == {200}


def test_every_reference_in_the_openapi_document_resolves(kume):
    response = kume.http.get("/openapi.json")
    referred = set(re.findall(r'"#/components/schemas/([^"]+)"', response.text))
    assert "JobRequest" in referred and referred <= set(response.json()["components"]["schemas"])


def test_the_openapi_examples_work(kume):
    paths = kume.http.get("/openapi.json").json()["paths"]
    examples = paths["/jobs"]["post"]["requestBody"]["content"]["application/json"]["examples"]
    assert len(examples) >= 2 and all(
        kume.result(**example["value"])["n_clusters"] > 1 for example in examples.values()
    )
    examples = paths["/comparisons"]["post"]["requestBody"]["content"]["application/json"]["examples"]
    assert [kume.compare(**example["value"])["status"] for example in examples.values()] == ["succeeded"]
    assert kume.upload(paths["/datasets"]["post"]["requestBody"]["content"]["text/csv"]["example"])["rows"] == 5
