import os

import pytest

from kume.algorithms.neighbors import screen, tree
from tests.support.servers import servers_installed
from tests.support.service import STACKS, service_on


def need(present, what):
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} not installed")


@pytest.fixture(scope="session", params=STACKS)
def stack(request):
    need(request.param == "embedded" or servers_installed(), "PostgreSQL and Redis are")
    return request.param


@pytest.fixture(scope="session")
def kume(stack, tmp_path_factory):
    """A running service on each stack, shared by the tests that do it no harm."""
    with service_on(stack, tmp_path_factory.mktemp(stack)) as service:
        service.start()
        yield service
        assert "Traceback" not in service.log(), service.log()


@pytest.fixture
def service(kume):
    """The same, for tests in which `kume` is the package."""
    return kume


@pytest.fixture
def idle(stack, tmp_path):
    """A service of the test's own, on each stack, for it to start."""
    with service_on(stack, tmp_path, lease_seconds=2) as service:
        yield service


@pytest.fixture(params=["tree", "screened", "brute force"])
def search_path(request, monkeypatch):
    monkeypatch.setattr(tree, "leaf_size", lambda space: len(space.points) if request.param == "brute force" else 16)
    monkeypatch.setattr(screen, "is_worthwhile", lambda _: request.param == "screened")
