"""deploy/kubernetes on a real API server and controllers. There is no node, so the tests run the pods' commands."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from harness import TUMBLE, drop, run, wait_until
from real_tools import DEPLOY, TOKEN, Daemons, call, free_ports, is_listening, make_secrets, write_scene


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
        *["--leader-elect=false", "--controllers=serviceaccount,statefulset,deployment,replicaset,job"],
    )


@pytest.fixture(scope="module")
def secrets(tmp_path_factory):
    return make_secrets(tmp_path_factory.mktemp("secrets"))


@pytest.fixture(scope="module")
def pods(tmp_path_factory, secrets):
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
        wait_until(lambda: len(listed("pods")) == 9)
        yield listed("pods")


def test_the_manifests_are_accepted_and_all_they_refer_to_is_there(pods):
    assert set(listed("persistentvolumeclaims")) == {"data-tumble-0", "data-tumble-1"}
    for volume in (volume for pod in pods.values() for volume in pod["spec"]["volumes"]):
        assert "secret" not in volume or volume["secret"]["secretName"] in listed("secrets")
        assert "configMap" not in volume or volume["configMap"]["name"] in listed("configmaps")

    def chosen(labels):
        return [name for name, pod in pods.items() if labels.items() <= pod["metadata"]["labels"].items()]

    services = {name: chosen(service["spec"]["selector"]) for name, service in listed("services").items()}
    servers, routers = ["tumble-0", "tumble-1"], [name for name in pods if "router" in name]
    assert services == {"tumble": routers, "tumble-servers": servers} | {name: [name] for name in servers}
    assert [chosen(budget["spec"]["selector"]["matchLabels"]) for budget in listed("pdb").values()] == [
        routers,
        servers,
    ]


def test_the_namespace_refuses_a_pod_outside_the_restricted_profile(pods):
    done = subprocess.run(["kubectl", "run", "root", "-n", "tumble", "--image=tumble"], capture_output=True, text=True)
    assert 'is forbidden: violates PodSecurity "restricted' in done.stderr


def test_a_server_starts_with_its_pods_variables_and_passes_the_probes(pods, secrets, daemons):
    (container,) = pods["tumble-1"]["spec"]["containers"]
    variables = {entry["name"]: entry.get("value", "tumble-1") for entry in container["env"]}
    for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
        assert variables["TUMBLE_SERVER_HEALTH_LISTEN"] == f"0.0.0.0:{container[probe]['grpc']['port']}"
        assert container[probe]["grpc"]["service"] == "alive"  # A server with a full disk must stay reachable.
    for name, value in variables.items():
        variables[name] = "127.0.0.1:0" if name.endswith("_LISTEN") else value.replace("/etc/tumble", str(secrets))
    server = daemons.start_server(env=variables)
    assert not server.log("matches no flag")
    assert run("health", "--server", server.log("^serving health checks$")[0]["address"]).returncode == 0
    credentials = ["--tls-ca", secrets / "tls/ca.crt", "--token-file", secrets / "tokens/tokens"]
    assert server.cli("submit", "-", *credentials, input=json.dumps(drop())).stdout.startswith("tumble-1-")
    assert server.cli("jobs", *credentials[:2]).returncode == 1


def test_the_pods_of_the_indexed_job_bake_the_whole_wedge(pods, tmp_path):
    write_scene(tmp_path / "shot.json", drop())
    for pod in (pod for name, pod in pods.items() if "wedge" in name):
        (container,) = pod["spec"]["containers"]
        assert "JOB_COMPLETION_INDEX" in [entry["name"] for entry in container["env"]]
        index = pod["metadata"]["annotations"]["batch.kubernetes.io/job-completion-index"]
        batch = [word.replace("/shots", str(tmp_path)) for word in container["command"][1:]]
        call(TUMBLE, *batch, *[word.replace("$(JOB_COMPLETION_INDEX)", index) for word in container["args"]])
    assert "Baked: 5 of 5." in call(TUMBLE, *batch, "--gather")
