"""How a farm's servers start or refuse to, what they tell of their secrets, and scripts/farm."""

import contextlib
import json
import os
import re
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from farm_servers import Servers, away
from harness import PATIENCE, ROOT, TUMBLE, drop, run, run_server, wait_until
from real_tools import is_listening


def refusal(farm, database=None, store=None, **variables):
    """Starts a server that must give up at once, and returns what it printed."""
    flags = ["--database", database or farm.database_url, "--object-store", store or farm.store_url]
    start = time.monotonic()
    done = run_server(*flags, "--log-level", "debug", env=farm.environment | variables)
    assert (done.returncode in (1, 2), time.monotonic() - start < 20) == (True, True), done.stderr
    return done.stdout + done.stderr


def test_servers_that_start_together_on_an_empty_database_form_one_farm(daemons, farm):
    with ThreadPoolExecutor(4) as pool:
        four = list(pool.map(lambda _: daemons.start_server(*farm.flags, env=farm.environment), range(4)))
    wait_until(lambda: [server.rpc("GetServerInfo").servers for server in four] == [4] * 4)


def test_a_server_waits_for_a_database_that_is_starting(servers, farm):
    with ThreadPoolExecutor(1) as pool:
        with away(farm.postgres):
            starting = pool.submit(servers.start)
            with pytest.raises(TimeoutError):
                starting.result(1)
        assert starting.result().finish(drop()).settled


def test_a_database_and_a_store_need_each_other(farm):
    for flags, missing in [(farm.flags[:2], "--object-store"), (farm.flags[2:], "--database")]:
        done = run_server(*flags, env=farm.environment)
        assert (done.returncode, missing in done.stderr) == (2, True)


def test_a_database_is_refused_with_any_store_but_its_own(servers, daemons, parts, farm):
    other, unused = parts.new_farm(), parts.new_farm()
    job = servers.start().finish(drop())
    Servers(daemons, other).start()
    assert other.store_url in refusal(farm, store=other.store_url)
    assert unused.store_url in refusal(farm, store=unused.store_url)
    assert farm.store_url in refusal(unused, store=farm.store_url)
    assert "no-such-bucket" in refusal(unused, store="s3://no-such-bucket/prefix")
    assert unused.keys() == []
    assert servers.start().fetch(job.id).summary.checksum == job.checksum


def test_no_secret_appears_in_the_log_or_in_what_a_server_tells(servers, farm):
    server = servers.start(log_level="debug", metrics=True)
    server.finish(drop())
    told = [server.cli("info").stdout, server.cli("info", "--json").stdout, str(server.metrics())]
    for part in (farm.postgres, farm.store):
        wait_until(server.is_serving)
        with away(part):
            wait_until(lambda: not server.is_serving())
            told.append(server.cli("health").stderr)
    server.stop()
    told.append(run_server("--help", env=farm.environment | {"TUMBLE_SERVER_DATABASE": farm.database_url}).stdout)
    for text in [*told, server.log_path.read_text()]:
        assert text
        assert farm.postgres.password not in text
        assert farm.store.secret_key not in text


@pytest.mark.parametrize(
    "url",
    [
        "postgres://tumble:hunter2@{place}",
        "postgres://tumble@{place}?password=hunter2",
        "postgres://tumble:hunter2%zz@{place}",
        "postgres://tumble:hunter2@[{place}",
        "postgres://tumble:hunter2@{place}?colour=red",
    ],
)
def test_a_wrong_password_or_url_is_refused_and_not_repeated(farm, url):
    printed = refusal(farm, database=url.format(place=farm.database_url.partition("@")[2]))
    assert ("database" in printed, "hunter2" in printed) == (True, False), printed


def test_a_wrong_secret_key_is_refused_and_not_repeated(farm):
    printed = refusal(farm, AWS_SECRET_ACCESS_KEY="hunter2", AWS_SESSION_TOKEN="hunter3")
    assert ("object store" in printed, "hunter" in printed, farm.postgres.password in printed) == (True, False, False)


@contextlib.contextmanager
def farm_script(*flags):
    options = {"env": os.environ | {"TUMBLE_BIN": str(TUMBLE.parent)}, "start_new_session": True, "text": True}
    with subprocess.Popen([ROOT / "scripts/farm", *flags], stdout=subprocess.PIPE, **options) as script:
        try:
            yield script
        finally:
            script.terminate()


def test_the_script_runs_three_servers_and_leaves_nothing_after_ctrl_c():
    with farm_script("--workers", "1") as script:
        text = ""
        while "Ctrl-C" not in text:
            line = script.stdout.readline()
            assert line, text
            text += line
        addresses = re.findall(r"(127\S+)  pid", text)
        settings = Path(re.search(r"source (\S+)", text)[1])
        ports = [int(port) for port in re.findall(r"127\.0\.0\.1:(\d+)", " ".join([*addresses, settings.read_text()]))]
        assert (len(addresses), [is_listening(port) for port in ports]) == (3, [True] * 5)
        job_id = run("submit", "-", "--server", addresses[0], input=json.dumps(drop())).stdout.strip()
        assert run("fetch", job_id, "-o", "out.npy", "--server", addresses[1]).returncode == 0
        assert json.loads(run("info", "--json", "--server", addresses[2]).stdout)["farm_workers"] == 3
        os.killpg(script.pid, signal.SIGINT)  # A terminal sends it to the whole group.
        assert script.wait(PATIENCE) == 0
    assert not any(is_listening(port) for port in ports)
    assert not settings.parent.exists()


def test_the_script_says_why_its_servers_did_not_start(capfd):
    with farm_script("--wrokers", "1") as script:
        assert script.wait(PATIENCE) == 1
    assert "--wrokers" in capfd.readouterr().err
