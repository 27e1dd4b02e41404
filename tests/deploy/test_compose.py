"""Docker Compose parses deploy/compose. There is no container engine, so the tests run its services directly."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from farm_parts import spare_ports
from harness import ROOT, bake, heap, wait_until
from prometheus_server import Prometheus, metrics_address
from real_tools import DEPLOY, call, replace_all

CONFIG = ["docker-compose", "--file", DEPLOY / "compose/compose.yaml", "--env-file", ".env", "config", "--format=json"]
SERVERS = ["server-1", "server-2", "server-3"]
PATH = {"PATH": f"{ROOT}/.tools/farm/bin:{os.environ['PATH']}"}


def services_with(password="first", key="second"):
    Path(".env").write_text(f"POSTGRES_PASSWORD={password}\nS3_SECRET_KEY={key}\n")
    return json.loads(call(*CONFIG, env=PATH).replace("$$", "$"))["services"]


@pytest.mark.parametrize(("given", "missing"), [("POSTGRES_PASSWORD", "S3_SECRET_KEY"), ("S3_SECRET_KEY", "POSTGRES")])
def test_it_has_no_default_secret(given, missing):
    Path(".env").write_text(f"{given}=random\n")
    done = subprocess.run(CONFIG, env=PATH, capture_output=True, text=True, check=False)
    assert done.returncode != 0
    assert f"required variable {missing}" in done.stderr


def test_only_the_servers_and_prometheus_are_published_and_only_on_loopback():
    services = services_with()
    hosts = {name: [port["host_ip"] for port in found["ports"]] for name, found in services.items() if "ports" in found}
    assert hosts == {name: ["127.0.0.1"] for name in [*SERVERS, "prometheus"]}
    assert Path(services["server-1"]["build"]["context"], "Dockerfile").exists()


def test_the_alerts_fire_when_they_should():
    assert "SUCCESS" in call("promtool", "test", "rules", Path(__file__).with_name("alert_cases.yaml"))


def start_store(daemons, service):
    """Adds what the image's entry point adds, and spare ports. Returns the address of S3."""
    assert service["image"].partition(":")[2] in call("weed", "version", env=PATH).split()
    names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = dict(zip(names, spare_ports(len(names)), strict=True))
    command = [word.replace("0.0.0.0", "127.0.0.1") for word in service["command"]]
    command += ["-dir=.", "-master.volumeSizeLimitMB=1024", *(f"-{name}={port}" for name, port in ports.items())]
    command += ["-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock"]
    store = daemons.start("weed", "-logtostderr", *command, cwd=daemons.folder, env=PATH | service["environment"])
    daemons.callback(store.kill)  # Its own shutdown takes many seconds.
    return f"127.0.0.1:{ports['s3.port']}"


def test_the_services_make_one_farm_that_prometheus_watches(daemons, parts):
    postgres = parts.postgres
    services = services_with(password=postgres.password)
    database = services["database"]["environment"]
    assert (database["POSTGRES_USER"], database["POSTGRES_PASSWORD"]) == (postgres.USER, postgres.password)
    postgres.sql(f"CREATE DATABASE {database['POSTGRES_DB']}")
    call(*[word.replace("5432", str(postgres.port)) for word in services["database"]["healthcheck"]["test"][1:]])

    store = start_store(daemons, services["store"])
    make_bucket = [word.replace("store:8333", store) for word in services["bucket"]["entrypoint"]]
    for _ in ("makes it", "finds it"):
        call(*make_bucket, env=PATH | services["bucket"]["environment"])
    unsigned = ["curl", "--silent", "--noproxy", "*", f"http://{store}/tumble"]
    assert "AccessDenied" in call(*unsigned)

    places = {"store:8333": store, "database:5432": f"127.0.0.1:{postgres.port}", "0.0.0.0:9464": "127.0.0.1:0"}
    servers = {}
    for name in SERVERS:
        variables = json.loads(replace_all(json.dumps(services[name]["environment"]), places))
        servers[name] = daemons.start_server(env=variables)
        assert not servers[name].log("matches no flag")
    checksum = bake(heap(10, to=1), "local.npy")["checksum"]
    summaries = [bake(heap(10, to=1), "out.npy", "--server", server.address) for server in servers.values()]
    assert [(s["checksum"], s["cached"]) for s in summaries] == [(checksum, False), (checksum, True), (checksum, True)]

    for mount in services["prometheus"]["volumes"]:
        if mount["type"] == "bind":
            shutil.copy(mount["source"], Path(mount["target"]).name)
    config = Path("prometheus.yml")
    targets = {f"{name}:9464": metrics_address(server) for name, server in servers.items()}
    config.write_text(replace_all(config.read_text(), targets))
    prometheus = Prometheus(daemons, config)
    wait_until(lambda: prometheus.values("tumble_servers") == [3, 3, 3])
    assert prometheus.values("sum(tumble_bakes_succeeded_total)") == [1]

    (group,) = prometheus.get("rules")["groups"]
    watched = set(re.findall(r"tumble_\w+", " ".join(rule["query"] for rule in group["rules"])))
    assert watched <= set(prometheus.get("label/__name__/values"))
    manual = (ROOT / "docs/operations/monitoring.md").read_text()
    assert [rule["name"] for rule in group["rules"] if f"`{rule['name']}`" not in manual] == []
