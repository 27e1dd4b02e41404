"""Two servers behind nginx, with deploy/nginx/tumble.conf, TLS and a token."""

import json
import subprocess

import grpc
import pytest

from harness import PATIENCE, TUMBLE, bake, drop, heap, rain, run
from python_package import programs, tumble  # noqa: F401
from real_tools import DEPLOY, TOKEN, free_ports, is_listening, make_secrets, replace_all, write_scene

NAMES = ["tumble-0", "tumble-1"]


class Pool:
    def __init__(self, daemons):
        self.daemons, folder = daemons, daemons.folder
        self.secrets = make_secrets(folder / "secrets")
        port, *ports = free_ports(3)
        self.addresses = {name: f"127.0.0.1:{at}" for name, at in zip(NAMES, ports, strict=True)}
        self.servers = {}
        for name in NAMES:
            self.start(name)
        places = {f"{name}:50051": address for name, address in self.addresses.items()}
        places |= {"listen 50051": f"listen 127.0.0.1:{port}", "/etc/tumble": self.secrets}
        site = replace_all((DEPLOY / "nginx/tumble.conf").read_text(), places)
        scratch = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        (folder / "nginx.conf").write_text(f"daemon off; pid nginx.pid; events {{}} http {{ {scratch}\n{site} }}")
        daemons.start("nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr", ready=lambda: is_listening(port))
        self.options = {
            "server": f"127.0.0.1:{port}",
            "tls_ca": self.secrets / "tls/ca.crt",
            "token_file": self.secrets / "tokens/tokens",
        }
        self.credentials = grpc.ssl_channel_credentials(self.options["tls_ca"].read_bytes())
        self.flags = [f"--{name.replace('_', '-')}={value}" for name, value in self.options.items()]

    def start(self, name):
        flags = ["--tls-cert", "tls/tls.crt", "--tls-key", "tls/tls.key", "--token-file", "tokens/tokens"]
        flags += ["--name", name, "--data-dir", self.daemons.folder / name]
        self.servers[name] = self.daemons.start_server(*flags, listen=self.addresses[name], cwd=self.secrets)

    def ask(self, *arguments, scene=None):
        done = run(*arguments, *self.flags, "--json", input=json.dumps(scene))
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def submit(self, scene, *flags):
        return self.ask("submit", "-", *flags, scene=scene)["id"]


def server_of(job):
    return job.rpartition("-")[0]


def scenes(count=24):
    """Each scene has several named shapes, because their order on the wire varies and must not affect the route."""
    shapes = {name: {"sphere": {"radius": 0.25}} for name in ("b", "é", "a", "ab", "Z")}
    return [drop(to=0.5 + i / 10) | {"shapes": shapes} for i in range(count)]


@pytest.fixture
def pool(daemons):
    return Pool(daemons)


def test_a_scene_and_its_job_reach_one_server_from_both_clients(pool, tmp_path):
    server_names = []
    with tumble.Client(**pool.options) as client:
        for scene in scenes():
            job = pool.submit(scene)
            server_names.append(server_of(job))
            for form in (scene, write_scene(tmp_path / "shot.json", scene), client.scene(job)):
                again = client.submit(form)
                assert (server_of(again.id), again.cached) == (server_of(job), True)
            assert pool.ask("bake", "-", "-o", "again.npy", scene=scene)["cached"]
            checksum = bake(scene, "local.npy")["checksum"]
            assert (
                pool.ask("fetch", again.id, "-o", "out.html")["checksum"]
                == client.fetch(job).summary.checksum
                == checksum
            )
    assert set(server_names) == set(NAMES)
    for name in NAMES:
        assert len(pool.ask("jobs", "--route", name, "--limit", "0")["jobs"]) == 4 * server_names.count(name)
        with tumble.Client(**pool.options, route=name) as client:
            assert client.info().name == server_of(client.submit(drop()).id) == name
            assert client.status(job).id == job


def test_with_one_server_killed_new_bakes_go_to_the_other_and_no_job_is_lost(pool):
    large = [rain(20_000 + i, to=0.05) for i in range(4)]  # Larger than all of nginx's buffers.
    jobs = [pool.submit(scene) for scene in scenes() + large]
    dead, alive = sorted(NAMES, key=lambda name: name != server_of(jobs[-1]))
    pool.servers[dead].kill()

    moved = [pool.submit(scene) for scene in reversed(scenes() + large)]
    assert {server_of(job) for job in moved} == {alive}
    with tumble.Client(**pool.options) as client:
        assert client.bake(large[-1]).summary.checksum == bake(large[-1], "local.npy")["checksum"]
        with pytest.raises(tumble.UnavailableError):
            client.status(jobs[-1])
    waiting = run("fetch", jobs[-1], "-o", "out.npy", *pool.flags)
    assert waiting.returncode == 3
    assert f"the router cannot reach server-{dead}" in waiting.stderr

    pool.start(dead)
    for before, during in zip(jobs, reversed(moved), strict=True):
        assert pool.ask("status", before, "--wait")["checksum"] == pool.ask("status", during, "--wait")["checksum"]


@pytest.mark.parametrize("command", ["bake", "fetch"])
def test_a_stream_outlives_its_server_with_the_same_bits(command, pool, tmp_path):
    scene = heap(150, to=6) | {"settings": {"to": 6, "substeps": 100}}
    path = write_scene(tmp_path / "shot.json", scene)
    subject = path if command == "bake" else pool.submit(scene)
    arguments = [TUMBLE, command, subject, "-o", "out.npy", "--json", "--progress", *pool.flags]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as client:
        assert "progress" in client.stderr.readline()
        (name,) = (name for name, server in pool.servers.items() if server.log("^accepted"))
        pool.servers[name].kill()
        if command == "fetch":  # A job needs its own server back, whereas a bake moves to the other one.
            pool.start(name)
        summary, log = client.communicate(timeout=PATIENCE)
    assert "reconnecting" in log
    assert json.loads(summary)["checksum"] == bake(path, "local.npy")["checksum"]


def test_an_unknown_server_name_is_an_error(pool):
    for command in (["jobs", "--route", "tumbel-1"], ["status", "tumbel-1-" + "0" * 32]):
        done = run(*command, *pool.flags)
        assert done.returncode == 1
        assert "the router has no server named tumbel-1" in done.stderr


def test_the_servers_still_check_tokens_and_scenes(pool):
    with grpc.secure_channel(pool.options["server"], pool.credentials, [("grpc.enable_http_proxy", 0)]) as channel:
        no_route = {"channel": channel, "metadata": [("authorization", f"Bearer {TOKEN}")]}
        assert pool.servers[NAMES[0]].rpc("GetServerInfo", **no_route).name in NAMES
    without_token = pool.flags[:2]
    assert run("health", *without_token).returncode == 0
    assert "give --token-file" in run("jobs", *without_token).stderr
    refused = run("submit", "-", *pool.flags, input=json.dumps(drop(fps=-1)))
    assert refused.returncode == 2
    assert "settings.fps" in refused.stderr
