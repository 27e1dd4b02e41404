"""deploy/kubernetes on a real API server and controllers. There is no node, so the tests run the pods' commands."""

import base64
import http.server
import json
import os
import re
import ssl
import subprocess
import threading
import time
from pathlib import Path

import pytest

from harness import TUMBLE, bake, drop, endless, run, wait_until
from prometheus_server import Prometheus, metrics_address
from real_tools import DEPLOY, TOKEN, Daemons, call, free_ports, is_listening, make_secrets, write_scene

PROMETHEUS = DEPLOY / "prometheus"


def kubectl(*arguments, **options):
    return call("kubectl", "--namespace=tumble", "--warnings-as-errors", *arguments, **options)


def listed(kind, *flags):
    return {item["metadata"]["name"]: item for item in json.loads(kubectl("get", kind, "-ojson", *flags))["items"]}


def start_control_plane(daemons, secrets):
    folder, (etcd, peers, api) = daemons.folder, free_ports(3)
    store = f"http://127.0.0.1:{etcd}"
    daemons.start(
        *["etcd", f"--data-dir={folder}/etcd", f"--listen-peer-urls=http://127.0.0.1:{peers}"],
        *[f"--listen-client-urls={store}", f"--advertise-client-urls={store}"],
        ready=lambda: is_listening(etcd),
    )
    (folder / "users.csv").write_text(f"{TOKEN},admin,1,system:masters\n")
    cluster = {"server": f"https://127.0.0.1:{api}", "certificate-authority": f"{secrets}/tls/ca.crt"}
    config = {
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": TOKEN}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    Path(os.environ["KUBECONFIG"]).write_text(json.dumps(config))
    key = secrets / "tls/tls.key"
    daemons.start(
        *["kube-apiserver", f"--etcd-servers={store}", f"--secure-port={api}", f"--token-auth-file={folder}/users.csv"],
        *["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"],
        *[f"--tls-cert-file={secrets}/tls/tls.crt", f"--tls-private-key-file={key}", "--service-account-issuer=test"],
        *[f"--service-account-key-file={key}", f"--service-account-signing-key-file={key}"],
        "--service-cluster-ip-range=10.0.0.0/24",
        ready=lambda: subprocess.run(["kubectl", "get", "--raw=/readyz"], capture_output=True).returncode == 0,
    )
    daemons.start(
        *["kube-controller-manager", f"--kubeconfig={os.environ['KUBECONFIG']}", "--secure-port=0"],
        *["--leader-elect=false", "--horizontal-pod-autoscaler-sync-period=1s"],
        "--controllers=serviceaccount,deployment,replicaset,job,resourcequota,horizontalpodautoscaling",
    )


@pytest.fixture(scope="module")
def secrets(tmp_path_factory):
    return make_secrets(tmp_path_factory.mktemp("secrets"))


@pytest.fixture(scope="module")
def farm(parts):
    return parts.new_farm()


@pytest.fixture(scope="module")
def pods(tmp_path_factory, secrets, farm):
    """The pods that the controllers created and the restricted security profile admitted, by name."""
    folder = tmp_path_factory.mktemp("cluster")
    with Daemons(folder) as daemons, pytest.MonkeyPatch.context() as patch:
        patch.setenv("KUBECONFIG", str(folder / "kubeconfig"))
        patch.setenv("KUBECACHEDIR", str(folder / "cache"))
        start_control_plane(daemons, secrets)
        for part in ("base", "wedge"):
            kubectl("apply", "--validate=strict", "--kustomize", DEPLOY / "kubernetes" / part)
        for name in ("tls", "tokens"):
            kubectl("create", "secret", "generic", f"tumble-{name}", f"--from-file={secrets / name}")
        for name, variables in {
            "database": {"TUMBLE_SERVER_DATABASE": farm.database_url},
            "object-store": {"TUMBLE_SERVER_OBJECT_STORE": farm.store_url, **farm.store.environment},
        }.items():
            (folder / name).write_text("".join(f"{key}={value}\n" for key, value in variables.items()))
            kubectl("create", "secret", "generic", f"tumble-{name}", f"--from-env-file={folder / name}")
        wait_until(lambda: len(listed("pods")) == 7)
        yield listed("pods")


def servers_of(pods):
    return {name: pod["spec"] for name, pod in pods.items() if "wedge" not in name}


def start_pod(daemons, pod, secrets):
    """Starts a server with the variables that a node would give the pod, but on loopback."""
    (container,) = pod["containers"]
    variables = {}
    for source in container["envFrom"]:
        data = listed("secrets")[source["secretRef"]["name"]]["data"]
        variables |= {name: base64.b64decode(value).decode() for name, value in data.items()}
    for name, value in ((entry["name"], entry["value"]) for entry in container["env"]):
        variables[name] = "127.0.0.1:0" if name.endswith("_LISTEN") else value.replace("/etc/tumble", str(secrets))
    variables["TUMBLE_SERVER_DATA_DIR"] = str(daemons.folder / f"cache-{time.monotonic_ns()}")
    server = daemons.start_server("--workers=1", env=variables)
    assert not server.log("matches no flag")
    return server


def credentials_in(secrets):
    return ["--tls-ca", secrets / "tls/ca.crt", "--token-file", secrets / "tokens/tokens"]


def test_the_manifests_are_accepted_and_all_they_refer_to_is_there(pods):
    assert listed("persistentvolumeclaims") == {}
    for volume in (volume for pod in pods.values() for volume in pod["spec"]["volumes"]):
        assert "secret" not in volume or volume["secret"]["secretName"] in listed("secrets")
    assert listed("configmaps")["tumble-alerts"]["data"] == {"alerts.yaml": (PROMETHEUS / "alerts.yaml").read_text()}

    def chosen(labels):
        return [name for name, pod in pods.items() if labels.items() <= pod["metadata"]["labels"].items()]

    (service,), (budget,) = listed("services").values(), listed("pdb").values()
    assert chosen(service["spec"]["selector"]) == chosen(budget["spec"]["selector"]["matchLabels"])
    assert chosen(service["spec"]["selector"]) == list(servers_of(pods))


def test_a_pod_has_time_to_pause_drain_and_write_a_checkpoint(pods):
    pod = next(iter(servers_of(pods).values()))
    program, seconds = pod["containers"][0]["lifecycle"]["preStop"]["exec"]["command"]
    assert program == "sleep"
    assert pod["terminationGracePeriodSeconds"] > int(seconds) + 25 + 3


def test_the_namespace_refuses_a_pod_outside_the_restricted_profile(pods):
    done = subprocess.run(["kubectl", "run", "root", "-n", "tumble", "--image=tumble"], capture_output=True, text=True)
    assert 'is forbidden: violates PodSecurity "restricted' in done.stderr


def test_the_pods_make_one_farm_and_pass_their_probes(pods, secrets, daemons):
    for pod in servers_of(pods).values():
        (container,) = pod["containers"]
        (health,) = (entry["value"] for entry in container["env"] if entry["name"] == "TUMBLE_SERVER_HEALTH_LISTEN")
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            assert health == f"0.0.0.0:{container[probe]['grpc']['port']}"
            assert container[probe]["grpc"]["service"] == "alive"  # A server with a full quota must stay reachable.
    first, second = (start_pod(daemons, pod, secrets) for pod in servers_of(pods).values())
    assert run("health", "--server", first.log("^serving health checks$")[0]["address"]).returncode == 0
    credentials = credentials_in(secrets)
    job = first.cli("submit", "-", *credentials, input=json.dumps(drop())).stdout.strip()
    status = json.loads(second.cli("status", job, "--wait", "--json", *credentials).stdout)
    assert status["checksum"] == bake(drop(), "local.npy")["checksum"]
    assert second.cli("jobs", *credentials[:2]).returncode == 1


def test_a_server_notices_a_secret_that_is_replaced_as_a_node_replaces_it(pods, daemons, tmp_path):
    """A node leaves the file's own link alone, and points the link ..data at a new folder."""
    mounted = make_secrets(tmp_path / "mounted")
    folder = mounted / "tokens"

    def publish(token):
        (folder / token).mkdir()
        (folder / token / "tokens").write_text(token)
        (folder / "..next").symlink_to(token)
        (folder / "..next").rename(folder / "..data")

    publish("old")
    (folder / "tokens").unlink()
    (folder / "tokens").symlink_to("..data/tokens")
    server = start_pod(daemons, next(iter(servers_of(pods).values())), mounted)
    publish("new")
    server.wait_for_log("reloaded the credentials")
    assert server.cli("jobs", *credentials_in(mounted)).returncode == 0


def serve_external_metrics(daemons, secrets, prometheus):
    """Stands in for prometheus-adapter: it answers the autoscaler with the query of our rule. Returns its port."""
    template = re.search("metricsQuery: (.*)", (PROMETHEUS / "adapter.yaml").read_text())[1]
    version = "external.metrics.k8s.io/v1beta1"

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            answer = {"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": version, "resources": []}
            if asked := re.search(r"/namespaces/(\w+)/(\w+)", self.path):
                query = template.replace("<<.Series>>", asked[2])
                values = prometheus.values(query.replace("<<.LabelMatchers>>", f'namespace="{asked[1]}"'))
                items = [{"metricName": asked[2], "value": f"{value:g}"} for value in values]
                answer = {"kind": "ExternalMetricValueList", "apiVersion": version, "items": items}
            self.send_response(200 if version in self.path else 404)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(secrets / "tls/tls.crt", secrets / "tls/tls.key")
    adapter = daemons.enter_context(http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler))
    adapter.socket = tls.wrap_socket(adapter.socket, server_side=True)
    threading.Thread(target=adapter.serve_forever).start()
    daemons.callback(adapter.shutdown)
    return adapter.server_port


def test_the_autoscaler_asks_for_a_server_for_every_four_bakes(pods, secrets, daemons):
    servers = [start_pod(daemons, pod, secrets) for pod in servers_of(pods).values()]
    for number in range(11):
        scene = json.dumps(endless(f"ball{number}-"))
        assert servers[0].cli("submit", "-", *credentials_in(secrets), input=scene).returncode == 0
    targets = {"targets": [metrics_address(server) for server in servers], "labels": {"namespace": "tumble"}}
    scraping = {"job_name": "pods", "scrape_interval": "1s", "static_configs": [targets]}
    prometheus = Prometheus(daemons, write_scene(Path("prometheus.yaml"), {"scrape_configs": [scraping]}))
    wait_until(lambda: prometheus.values("tumble_bakes_pending") == [11, 11])

    port = serve_external_metrics(daemons, secrets, prometheus)
    kubectl("create", "service", "externalname", "adapter", "--external-name=localhost")
    daemons.callback(kubectl, "delete", "service", "adapter")
    spec = {"group": "external.metrics.k8s.io", "version": "v1beta1", "groupPriorityMinimum": 1, "versionPriority": 1}
    spec |= {"service": {"namespace": "tumble", "name": "adapter", "port": port}, "insecureSkipTLSVerify": True}
    api = {"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "spec": spec}
    kubectl("create", "-f-", input=json.dumps(api | {"metadata": {"name": "v1beta1.external.metrics.k8s.io"}}))
    wait_until(lambda: len(servers_of(listed("pods"))) > 2)
    assert listed("deployments")["tumble"]["spec"]["replicas"] == 3


def test_the_pods_of_the_indexed_job_bake_the_whole_wedge(pods, tmp_path):
    write_scene(tmp_path / "shot.json", drop())
    for pod in (pod for name, pod in pods.items() if "wedge" in name):
        (container,) = pod["spec"]["containers"]
        assert "JOB_COMPLETION_INDEX" in [entry["name"] for entry in container["env"]]
        index = pod["metadata"]["annotations"]["batch.kubernetes.io/job-completion-index"]
        batch = [word.replace("/shots", str(tmp_path)) for word in container["command"][1:]]
        call(TUMBLE, *batch, *[word.replace("$(JOB_COMPLETION_INDEX)", index) for word in container["args"]])
    assert "Baked: 5 of 5." in call(TUMBLE, *batch, "--gather")
