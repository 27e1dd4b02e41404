import contextlib

import pytest

from harness import Server
from preview_page import Page, start_chromium


@pytest.fixture
def start_server(tmp_path_factory):
    with contextlib.ExitStack() as stack:

        def start(*flags, **options):
            started = Server(tmp_path_factory.mktemp("server"), *flags, **options)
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
