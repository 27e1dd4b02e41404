"""Runs third-party programs, such as HAProxy and Slurm, on loopback."""

import contextlib
import json
import socket
import subprocess

from harness import PATIENCE, ROOT, Server, wait_until

DEPLOY = ROOT / "deploy"
TOKEN = "s3cret"


def call(*command, status=0, timeout=PATIENCE, **options):
    """Runs a command, checks its exit status, and returns its standard output."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=timeout, **options)
    assert done.returncode == status, done.stdout[-5000:] + done.stderr[-5000:]
    return done.stdout


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def replace_all(text, replacements):
    for old, new in replacements.items():
        assert old in text
        text = text.replace(old, str(new))
    return text


def write_scene(path, scene):
    path.write_text(json.dumps(scene))
    return path


def make_secrets(folder):
    """Writes secrets in the layout that Kubernetes mounts: tls/ca.crt, tls/tls.crt, tls/tls.key and tokens/tokens."""
    (folder / "tls").mkdir(parents=True)
    (folder / "tokens").mkdir()
    (folder / "tokens/tokens").write_text(TOKEN)
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes"]
    call(*request, "-keyout", "ca.key", "-out", "ca.crt", "-subj", "/CN=ca", cwd=folder / "tls")
    signed = ["-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "subjectAltName=DNS:tumble,IP:127.0.0.1"]
    call(*request, "-keyout", "tls.key", "-out", "tls.crt", "-subj", "/CN=tumble", *signed, cwd=folder / "tls")
    return folder


class Daemons(contextlib.ExitStack):
    """Starts background processes, and stops them in reverse order when the context ends."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    def start(self, *command, ready=lambda: True, **options):
        log = self.folder / f"{len(list(self.folder.glob('*.log')))}.log"
        with log.open("w") as sink:
            process = subprocess.Popen(list(map(str, command)), stdout=sink, stderr=sink, **options)
        self.callback(self._stop, process)
        wait_until(lambda: process.poll() is not None or ready())
        assert process.poll() is None, log.read_text()
        return process

    def start_server(self, *flags, **options):
        server = Server(self.folder, *flags, **options)
        self.callback(server.stop)
        assert server.address, server.log_path.read_text()
        return server

    @staticmethod
    def _stop(process):
        process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(15)
        process.kill()
        process.wait()
