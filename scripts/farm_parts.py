"""Runs the two parts that a farm's servers share, PostgreSQL and an S3 store, on loopback and for trials only."""

import contextlib
import hashlib
import hmac
import http.client
import json
import os
import pwd
import random
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import urllib.parse
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[1]
HOST = "127.0.0.1"
PATIENCE = 120  # The timeout in seconds for anything that should take only a moment.


class PartError(Exception):
    """PostgreSQL or the store is missing, did not start, or refused a request."""


def spare_ports(count: int) -> list[int]:
    """The ports lie below those that Linux gives to clients, so that none is taken while its part restarts."""
    ports: list[int] = []
    for port in random.SystemRandom().sample(range(10_000, 32_768), 1000):
        with contextlib.suppress(OSError), socket.create_server((HOST, port)):
            ports.append(port)
        if len(ports) == count:
            return ports
    raise PartError("There are too few free ports.")


class Part:
    """A background process that keeps its files and its ports when it is restarted."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True)
        self.folder = folder
        self.log_path = folder / "log"
        self.process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        """Returns once the part answers. Does nothing if it is running."""
        raise NotImplementedError

    def stop(self) -> None:
        raise NotImplementedError

    def restart(self) -> None:
        self.stop()
        self.start()

    def _answers(self) -> bool:
        raise NotImplementedError

    def _launch(self, command: Sequence[object], **options: Any) -> None:
        if self.process:
            return
        with self.log_path.open("a") as log:
            # Its own session keeps Ctrl-C from it, because the servers still need it while they drain.
            options |= {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, "start_new_session": True}
            self.process = subprocess.Popen(list(map(str, command)), cwd=self.folder, **options)
        deadline = time.monotonic() + PATIENCE
        while not self._answers():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                raise PartError(f"{command[0]} did not start:\n{self.log_path.read_text()[-3000:]}")
            time.sleep(0.05)

    def _end(self, with_signal: signal.Signals) -> None:
        if self.process:
            self.process.send_signal(with_signal)
            self.process.wait(PATIENCE)
            self.process = None


class Postgres(Part):
    """A cluster of its own. Under root it runs as nobody, who must be able to reach `folder`."""

    USER = "tumble"

    def __init__(self, folder: Path, max_connections: int = 100) -> None:
        super().__init__(folder)
        (self.port,) = spare_ports(1)
        self.password = secrets.token_hex(12)
        self._max_connections = max_connections
        self._programs = self._find_programs()
        self._account: dict[str, Any] = {}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self._account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
        (folder / "password").write_text(self.password)
        (folder / "password").chmod(0o644)  # The folder keeps everyone else out.
        flags = ["--pgdata=data", f"--username={self.USER}", "--pwfile=password", "--auth=scram-sha-256"]
        self._run("initdb", *flags, "--encoding=UTF8", "--no-locale", "--no-sync", cwd=folder, **self._account)

    def start(self) -> None:
        settings = [f"listen_addresses={HOST}", f"port={self.port}", "unix_socket_directories="]
        settings.append(f"max_connections={self._max_connections}")
        self._launch([self._programs / "postgres", "-D", "data", *(f"--{s}" for s in settings)], **self._account)

    def stop(self) -> None:
        """Ends every session, as PostgreSQL's fast shutdown does."""
        self._end(signal.SIGINT)

    def crash(self) -> None:
        """Stops without a checkpoint, so that the next start has to recover from the write-ahead log."""
        self._end(signal.SIGQUIT)

    def url(self, database: str) -> str:
        return f"postgres://{self.USER}:{self.password}@{HOST}:{self.port}/{database}"

    def sql(self, statement: str, database: str = "postgres") -> list[list[str]]:
        """Returns the rows as text, in which NULL is empty."""
        flags = ["--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "--field-separator-zero"]
        flags += [f"--host={HOST}", f"--port={self.port}", f"--username={self.USER}", f"--dbname={database}"]
        environment = {**os.environ, "PGPASSWORD": self.password}
        output = self._run("psql", *flags, "--set=ON_ERROR_STOP=1", input=statement, env=environment)
        return [line.split("\0") for line in output.splitlines()]

    def _answers(self) -> bool:
        with contextlib.suppress(PartError):
            return bool(self.sql("SELECT 1"))
        return False

    def _run(self, program: str, *flags: str, **options: Any) -> str:
        command = [str(self._programs / program), *flags]
        done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, check=False, **options)
        if done.returncode != 0:
            raise PartError(f"{program} failed: {done.stderr}")
        return str(done.stdout)

    @staticmethod
    def _find_programs() -> Path:
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
        found = str(debian[-1]) if debian else shutil.which("initdb")
        if not found:
            raise PartError("PostgreSQL is missing. Run scripts/install-packages farm.")
        return Path(found).resolve().parent


class ObjectStore(Part):
    """SeaweedFS, whose S3 port checks the signature of every request. It has one bucket."""

    BUCKET = "tumble"
    REGION = "us-east-1"

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        names = [f"{service}.port{kind}" for service in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
        self._ports = dict(zip(names, spare_ports(len(names)), strict=True))
        self.port = self._ports["s3.port"]
        self.access_key, self.secret_key = "tumble", secrets.token_hex(20)
        keys = {"accessKey": self.access_key, "secretKey": self.secret_key}
        identity = {"name": "tumble", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))

    @property
    def environment(self) -> dict[str, str]:
        """The variables with which a server reaches the store."""
        return {
            "AWS_ENDPOINT_URL": f"http://{HOST}:{self.port}",
            "AWS_ACCESS_KEY_ID": self.access_key,
            "AWS_SECRET_ACCESS_KEY": self.secret_key,
            "AWS_REGION": self.REGION,
        }

    def start(self) -> None:
        weed = shutil.which("weed", path=f"{ROOT}/.tools/farm/bin:{os.environ.get('PATH', '')}")
        if not weed:
            raise PartError("SeaweedFS is missing. Run scripts/install-tools farm.")
        flags = ["-dir=.", f"-ip={HOST}", f"-ip.bind={HOST}", "-master.telemetry=false", "-master.peers=none"]
        flags += ["-master.volumeSizeLimitMB=1024", "-volume.max=1000", "-volume.minFreeSpace=100MiB"]
        flags += ["-s3", "-s3.config=s3.json", "-s3.iam=false", "-s3.port.iceberg=0"]
        flags += ["-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock"]
        flags += [f"-{name}={port}" for name, port in self._ports.items()]
        self._launch([weed, "-logtostderr", "server", *flags], env={"HOME": str(self.folder)})

    def stop(self) -> None:
        """Kills it, because its own shutdown takes many seconds. What it has acknowledged is in its files."""
        self._end(signal.SIGKILL)

    def put(self, key: str, content: bytes) -> None:
        self._request("PUT", key, content=content)

    def get(self, key: str) -> bytes:
        return self._request("GET", key)

    def delete(self, key: str) -> None:
        self._request("DELETE", key)

    def keys(self, prefix: str = "") -> list[str]:
        keys: list[str] = []
        query = {"list-type": "2", "prefix": prefix}
        while True:
            page = ElementTree.fromstring(self._request("GET", "", query))
            keys += [key.text or "" for key in page.iterfind("{*}Contents/{*}Key")]
            if page.findtext("{*}IsTruncated") != "true":
                return keys
            query["continuation-token"] = page.findtext("{*}NextContinuationToken", "")

    def _answers(self) -> bool:
        """The S3 port opens before the volumes behind it take writes, so only a write tells."""
        with contextlib.suppress(PartError, OSError, http.client.HTTPException):
            with contextlib.suppress(PartError):  # After a restart, the bucket exists.
                self._request("PUT", "")
            self.put("ready", bytes(4096))
            self.delete("ready")
            return True
        return False

    def _request(self, method: str, key: str, query: Mapping[str, str] = {}, content: bytes = b"") -> bytes:
        path = urllib.parse.quote(f"/{self.BUCKET}/{key}".removesuffix("/"))
        parameters = urllib.parse.urlencode(sorted(query.items()), quote_via=urllib.parse.quote)
        with contextlib.closing(http.client.HTTPConnection(HOST, self.port, timeout=PATIENCE)) as connection:
            connection.request(method, f"{path}?{parameters}", content, self._sign(method, path, parameters, content))
            response = connection.getresponse()
            answer = response.read()
        if response.status >= 300:
            raise PartError(f"{method} {path} failed with {response.status}: {answer.decode(errors='replace')}")
        return answer

    def _sign(self, method: str, path: str, parameters: str, content: bytes) -> dict[str, str]:
        """Returns the headers of AWS's Signature Version 4."""
        now, digest = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime()), hashlib.sha256(content).hexdigest()
        headers = {"host": f"{HOST}:{self.port}", "x-amz-content-sha256": digest, "x-amz-date": now}
        names, scope = ";".join(headers), f"{now[:8]}/{self.REGION}/s3/aws4_request"
        request = "\n".join([method, path, parameters, *(f"{k}:{v}" for k, v in headers.items()), "", names, digest])
        text = "\n".join(["AWS4-HMAC-SHA256", now, scope, hashlib.sha256(request.encode()).hexdigest()])
        signature = f"AWS4{self.secret_key}".encode()
        for step in [*scope.split("/"), text]:
            signature = hmac.digest(signature, step.encode(), "sha256")
        fields = f"Credential={self.access_key}/{scope}, SignedHeaders={names}, Signature={signature.hex()}"
        return headers | {"authorization": f"AWS4-HMAC-SHA256 {fields}"}


@dataclass(frozen=True)
class Farm:
    """A database and a prefix in the bucket, which are both called `name`."""

    postgres: Postgres
    store: ObjectStore
    name: str

    @property
    def database_url(self) -> str:
        return self.postgres.url(self.name)

    @property
    def store_url(self) -> str:
        return f"s3://{self.store.BUCKET}/{self.name}"

    @property
    def flags(self) -> list[str]:
        return ["--database", self.database_url, "--object-store", self.store_url]

    @property
    def environment(self) -> dict[str, str]:
        """This process's environment for a server, with no AWS settings but the store's, and no proxy to it."""
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
        return inherited | self.store.environment | {"no_proxy": HOST}

    def sql(self, statement: str) -> list[list[str]]:
        return self.postgres.sql(statement, self.name)

    def keys(self) -> list[str]:
        return self.store.keys(f"{self.name}/")


@dataclass(frozen=True)
class Parts:
    postgres: Postgres
    store: ObjectStore
    _emptied: list[Farm] = field(default_factory=list)

    def new_farm(self, name: str = "") -> Farm:
        """Makes an empty farm. Any number of them can share the parts."""
        name = name or f"farm_{secrets.token_hex(4)}"
        self.postgres.sql(f'CREATE DATABASE "{name}"')
        return Farm(self.postgres, self.store, name)

    @contextlib.contextmanager
    def borrowed_farm(self) -> Iterator[Farm]:
        """Lends an empty farm, whose servers must be gone by the end. Each new database is 300 files to remove."""
        farm = self._emptied.pop() if self._emptied else self.new_farm()
        yield farm
        farm.sql("DROP SCHEMA IF EXISTS tumble CASCADE")
        for key in self.store.keys(f"{farm.name}/"):
            self.store.delete(key)
        self._emptied.append(farm)


@contextlib.contextmanager
def running_parts(folder: Path | None = None, max_connections: int = 100) -> Iterator[Parts]:
    """Starts both parts, and stops them at the end. Without `folder`, their files are temporary."""
    with contextlib.ExitStack() as stack:
        if folder is None:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="tumble-parts-")))
            folder.chmod(0o711)  # PostgreSQL may run as another user.
        parts = Parts(Postgres(folder / "postgres", max_connections), ObjectStore(folder / "store"))
        stack.callback(parts.postgres.crash)  # A last checkpoint of many databases would take many seconds.
        stack.callback(parts.store.stop)
        parts.postgres.start()
        parts.store.start()
        yield parts
