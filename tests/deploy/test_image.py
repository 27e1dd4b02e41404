"""The Dockerfile, built and run by buildah. Its base is a minimal Debian made here, so no registry is needed."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness import PATIENCE, ROOT, bake, heap, run
from real_tools import call, free_ports, is_listening, make_secrets

HOUR = 3600


class Image:
    def __init__(self, folder):
        self.buildah = ["buildah", f"--root={folder}/images", f"--runroot={folder}/run", "--storage-driver=vfs"]
        call("mmdebstrap", "--variant=minbase", "bookworm", folder / "debian.tar", timeout=HOUR)
        base = self.ask("from", "scratch")
        self.ask("add", base, folder / "debian.tar", "/")
        self.ask("config", "--env=PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", base)
        self.ask("commit", "--rm", base, "debian:bookworm-slim")
        (cache := ROOT / ".tools/image-cache").mkdir(parents=True, exist_ok=True)
        flags = ["--isolation=chroot", "--pull-never", "--format=docker", f"--volume={cache}:/root/.cache/ccache"]
        self.ask("bud", *flags, "--tag=tumble", ROOT)
        self.config = json.loads(self.ask("inspect", "--type=image", "tumble"))["Docker"]["config"]
        self.container = self.ask("from", "--pull-never", "tumble")

    def ask(self, *arguments):
        return call(*self.buildah, *arguments, timeout=HOUR).strip()

    def command(self, *words, flags=()):
        return [*self.buildah, "run", "--isolation=chroot", *flags, self.container, "--", *words]


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    built = Image(tmp_path_factory.mktemp("image"))
    yield built
    built.ask("rm", "--all")
    built.ask("rmi", "--all", "--force")


def descendant(pid, name):
    """Finds a descendant process by name. This works because chroot isolation shares the host's PID namespace."""
    if Path(f"/proc/{pid}/comm").read_text().strip() == name:
        return pid
    children = [
        child for task in Path(f"/proc/{pid}/task").iterdir() for child in (task / "children").read_text().split()
    ]
    return next(filter(None, (descendant(int(child), name) for child in children)), None)


def test_it_holds_run_time_libraries_only(image):
    packages = call(*image.command("dpkg-query", "--show", "--showformat=${Package}\n")).split()
    assert {"tumble", "ca-certificates"} <= set(packages)
    assert not [
        name for name in packages if re.search(r"-dev$|^(g\+\+|gcc|cmake|make|python3|protobuf-compiler)$", name)
    ]
    assert "/data" in image.config["Volumes"]


def test_it_does_not_serve_the_network_without_credentials(image):
    done = subprocess.run(image.command(*image.config["Cmd"]), capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 2
    assert "is not a loopback address" in done.stdout + done.stderr


def test_it_bakes_for_a_client_outside_stops_cleanly_and_keeps_its_jobs(image, daemons, tmp_path):
    port, health = free_ports(2)
    secrets = make_secrets(tmp_path / "secrets")
    (volume := tmp_path / "volume").mkdir()
    call("chown", "--recursive", image.config["User"], volume, secrets)
    variables = {
        "LISTEN": f"127.0.0.1:{port}",
        "HEALTH_LISTEN": f"127.0.0.1:{health}",
        "TLS_CERT": "/secrets/tls/tls.crt",
        "TLS_KEY": "/secrets/tls/tls.key",
        "TOKEN_FILE": "/secrets/tokens/tokens",
    }
    flags = [f"--env=TUMBLE_SERVER_{name}={value}" for name, value in variables.items()]
    flags += [f"--volume={volume}:/data", f"--volume={secrets}:/secrets:ro", "--env=TUMBLE_TLS=1"]
    client = ["--server", f"127.0.0.1:{port}", "--tls-ca", secrets / "tls/ca.crt"]
    client += ["--token-file", secrets / "tokens/tokens"]
    health_check = image.command("sh", "-c", image.config["Healthcheck"]["Test"][1], flags=flags)
    scene, job = heap(30, to=2), None
    checksum = bake(scene, "local.npy")["checksum"]

    for cached in (False, True):
        call(*health_check, status=1)
        container = daemons.start(*image.command(*image.config["Cmd"], flags=flags), ready=lambda: is_listening(port))
        assert call(*health_check) == "Serving.\n"
        server = descendant(container.pid, "tumble-server")
        assert re.search(r"Uid:\t(\d+)", Path(f"/proc/{server}/status").read_text())[1] == "10001"
        summary = bake(scene, "out.npy", *client)
        assert (summary["checksum"], summary["cached"]) == (checksum, cached)
        job = job or run("submit", "-", *client, input=json.dumps(scene)).stdout.strip()
        assert json.loads(run("status", job, "--json", *client).stdout)["checksum"] == checksum
        os.kill(server, signal.SIGTERM)
        assert container.wait(PATIENCE) == 0
