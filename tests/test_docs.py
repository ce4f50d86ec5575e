import re
from pathlib import Path

from algorithms.settings import ComputeSettings
from algorithms.specs.reference import reference
from service.settings import ServiceSettings
from store.settings import StoreSettings
from workers.settings import WorkerSettings

ROOT = Path(__file__).parents[1]


def test_the_reference_is_that_of_the_catalog():
    assert (ROOT / "docs/reference.md").read_text() == reference()


def test_every_setting_is_documented():
    page = (ROOT / "docs/operating.md").read_text()
    kinds = ComputeSettings, ServiceSettings, StoreSettings, WorkerSettings
    assert {f"KUME_{name.upper()}" for kind in kinds for name in kind.model_fields} == set(
        re.findall(r"KUME_\w+", page)
    )
