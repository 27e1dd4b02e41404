import pytest

from farm_servers import Servers
from real_tools import Daemons


@pytest.fixture(scope="session")
def parts():
    """PostgreSQL and an S3 store. A test that stops either must start it again."""
    from farm_parts import running_parts  # The harness has put it on the path by now.

    with running_parts() as running:
        yield running


@pytest.fixture
def farm(parts):
    with parts.borrowed_farm() as borrowed:
        yield borrowed


@pytest.fixture
def daemons(tmp_path_factory):
    with Daemons(tmp_path_factory.mktemp("daemons")) as started:
        yield started


@pytest.fixture
def servers(farm, daemons):
    started = Servers(daemons, farm)
    yield started
    started.stop()


@pytest.fixture
def report(capsys):
    """Prints a measured figure, even if the test passes."""

    def show(text):
        with capsys.disabled():
            print(f"\n    {text}")

    return show


@pytest.fixture(autouse=True)
def _outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
