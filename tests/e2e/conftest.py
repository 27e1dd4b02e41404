import contextlib
import functools
import os
import signal

import pytest

from harness import ON_A_FARM, Server
from preview_page import Page, start_chromium


@pytest.fixture(scope="session")
def parts():
    """PostgreSQL and an S3 store, or None unless the tests run on a farm."""
    if not ON_A_FARM:
        yield None
        return
    from farm_parts import running_parts

    with running_parts() as running:
        yield running


@pytest.fixture
def start_server(tmp_path_factory, parts):
    """On a farm, each data folder stands for a farm of its own, and so does each server that has none."""
    servers = []
    with contextlib.ExitStack() as stack:
        farm_of = functools.cache(lambda _folder: stack.enter_context(parts.borrowed_farm()))

        def start(*flags, **options):
            folder, farm = tmp_path_factory.mktemp("server"), None
            if parts:
                farm = farm_of(str(flags[flags.index("--data-dir") + 1] if "--data-dir" in flags else folder))
                if {other.process.poll() for other in servers if other.farm is farm} - {0} == {-signal.SIGKILL}:
                    farm.sql("UPDATE tumble.servers SET expires_at = 0")  # This saves waiting for a dead one's lease.
                flags = (*flags, *farm.flags, "--lease", 5)
                options["env"] = farm.environment | dict((options.get("env") or {}).items() - os.environ.items())
            started = Server(folder, *flags, **options)
            started.farm = farm
            servers.append(started)
            stack.callback(started.stop)
            assert started.address, started.log_path.read_text()
            return started

        yield start


@pytest.fixture
def server(start_server):
    return start_server()


@pytest.fixture
def data(tmp_path):
    """A data folder that is yet to be made."""
    return tmp_path / "data"


@pytest.fixture(scope="module")
def chromium():
    with start_chromium() as driver:
        yield driver


@pytest.fixture
def page(chromium, tmp_path):
    """Whatever a test does, the page must log nothing and make no network request."""
    chromium.get("about:blank")
    opened = Page(chromium, tmp_path)
    opened.requests()
    yield opened
    assert opened.console_messages() == []
    assert opened.requests() == {opened.path.as_uri()}
