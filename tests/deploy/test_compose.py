"""Docker Compose parses deploy/compose. There is no container engine, so the test runs the two services directly."""

import json
import urllib.error
import urllib.request
from pathlib import Path

from harness import PATIENCE, bake, drop, wait_until
from real_tools import DEPLOY, call, free_ports, is_listening, replace_all


def test_prometheus_scrapes_a_server_as_the_compose_file_sets_them_up(daemons, tmp_path):
    config = call("docker-compose", "--file", DEPLOY / "compose/compose.yaml", "config", "--format=json")
    services = json.loads(config)["services"]
    assert Path(services["tumble"]["build"]["context"], "Dockerfile").exists()
    assert {port["host_ip"] for service in services.values() for port in service["ports"]} == {"127.0.0.1"}

    metrics, web = free_ports(2)
    variables = services["tumble"]["environment"]
    target = variables["TUMBLE_SERVER_METRICS_LISTEN"].replace("0.0.0.0", "tumble")
    server = daemons.start_server(env=variables | {"TUMBLE_SERVER_METRICS_LISTEN": f"127.0.0.1:{metrics}"})
    assert not server.log("matches no flag")
    bake(drop(), "out.npy", "--server", server.address)

    scraping = Path(services["prometheus"]["volumes"][0]["source"]).read_text()
    (tmp_path / "prometheus.yaml").write_text(replace_all(scraping, {target: f"127.0.0.1:{metrics}"}))
    flags = ["--config.file=prometheus.yaml", "--storage.tsdb.path=metrics", f"--web.listen-address=127.0.0.1:{web}"]
    daemons.start("prometheus", *flags, ready=lambda: is_listening(web))

    def samples():
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            url = f"http://127.0.0.1:{web}/api/v1/query?query=tumble_bakes_succeeded_total"
            with opener.open(url, timeout=PATIENCE) as page:
                return json.load(page)["data"]["result"]
        except urllib.error.HTTPError:  # It is still starting.
            return []

    assert wait_until(samples)[0]["value"][1] == "1"
