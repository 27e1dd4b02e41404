"""Clients behind a plain TCP load balancer, HAProxy, while a server drains."""

import contextlib
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from farm_parts import spare_ports
from farm_servers import local_checksums, shot, wait_for_checkpoint
from harness import PATIENCE, TUMBLE, drop, endless, run, wait_until
from real_tools import is_listening, write_scene

TWO_BAKES = {"workers": 2, "threads": 2}
CONFIGURATION = """
global
  maxconn 200
defaults
  mode tcp
  option redispatch 1
  timeout connect 5s
  timeout client 1h
  timeout server 1h
listen tumble
  bind 127.0.0.1:{}
  balance first
  server leaving 127.0.0.1:{} check inter 200ms
  server staying 127.0.0.1:{} check inter 200ms
"""


@pytest.mark.parametrize("drain_seconds", [None, 0], ids=["streams finish", "streams are cut"])
def test_no_client_sees_an_error_when_its_server_drains(servers, daemons, farm, tmp_path, drain_seconds):
    """`balance first` sends every client to the leaving server for as long as that one accepts connections."""
    ports, scenes = spare_ports(3), [shot(1, work=2), shot(2, work=2)]
    leaving = servers.start(listen=f"127.0.0.1:{ports[1]}", metrics=True, drain_seconds=drain_seconds, **TWO_BAKES)
    blockers = [leaving.submit(endless(name)) for name in "ab"]
    (tmp_path / "haproxy.cfg").write_text(CONFIGURATION.format(*ports))
    daemons.start("haproxy", "-db", "-f", "haproxy.cfg", ready=lambda: is_listening(ports[0]))
    reach = ["--json", "--server", f"127.0.0.1:{ports[0]}"]
    job_id = leaving.submit(scenes[0])
    commands = [
        ["fetch", job_id, "-o", "fetched.npy"],
        ["status", job_id, "--wait"],
        ["bake", write_scene(tmp_path / "shot.json", scenes[1]), "-o", "baked.npy"],
    ]

    def keep_submitting():
        """Submits one job after another, until five have gone to the server that stays."""
        ids = []
        while sum(line.get("label") == "small" for line in staying.log("^accepted")) < 5:
            done = run("submit", "-", "--label", "small", *reach, input=json.dumps(drop()))
            assert done.returncode == 0, done.stderr
            ids.append(json.loads(done.stdout)["id"])
            assert len(ids) < 5000
        return ids

    with contextlib.ExitStack() as stack, ThreadPoolExecutor(1) as pool:
        clients = []
        for command in commands:
            output = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
            clients.append(stack.enter_context(subprocess.Popen([TUMBLE, *command, *reach], **output)))
            stack.callback(clients[-1].kill)
        wait_until(lambda: {"tumble_open_calls": 2, "tumble_watches": 1}.items() <= leaving.metrics().items())
        for blocker in blockers:
            leaving.rpc("DeleteJob", job_id=blocker)
        leaving.wait_for_log("^started", 4)
        staying = servers.start(listen=f"127.0.0.1:{ports[2]}", **TWO_BAKES)
        submitted = pool.submit(keep_submitting)
        wait_for_checkpoint(farm, job_id)
        leaving.stop()
        outputs = [client.communicate(timeout=PATIENCE) for client in clients]
        assert [client.returncode for client in clients] == [0, 0, 0], outputs

    assert len(leaving.log("handed over")) == 2
    first, second = local_checksums(scenes, tmp_path)
    assert [json.loads(summary)["checksum"] for summary, _ in outputs] == [first, first, second]
    assert not any("error" in warnings for _, warnings in outputs), outputs
    assert staying.job_ids(page_size=1000) == [job_id, *submitted.result()][::-1][:1000]
