import contextlib

import pytest

from harness import Server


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
