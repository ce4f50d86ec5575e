import re
from pathlib import Path

from kume.algorithms.settings import ComputeSettings
from kume.algorithms.specs.reference import reference
from kume.service.settings import ServiceSettings
from kume.store.settings import StoreSettings
from kume.tables.limits import TableLimits
from kume.workers.settings import WorkerSettings

ROOT = Path(__file__).parents[1]


def test_the_reference_is_that_of_the_catalog():
    assert (ROOT / "docs/reference.md").read_text() == reference()


def test_every_setting_is_documented():
    page = (ROOT / "docs/operating.md").read_text()
    kinds = ComputeSettings, ServiceSettings, StoreSettings, TableLimits, WorkerSettings
    assert {f"KUME_{name.upper()}" for kind in kinds for name in kind.model_fields} == set(
        re.findall(r"KUME_\w+", page)
    )
