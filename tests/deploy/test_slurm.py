"""deploy/slurm/tumble-slurm on a real Slurm, whose two nodes are on this machine."""

import csv
import getpass
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from harness import TUMBLE, bake, ball, drop, endless, heap, run, wait_until
from real_tools import DEPLOY, call, write_scene
from slurm_cluster import queue, running_slurm, sacctmgr

SCRIPT = DEPLOY / "slurm/tumble-slurm"
OUT = Path("the farm's 100%j")  # Has characters that are special to the shell and to Slurm.


@pytest.fixture(scope="module", autouse=True)
def _cluster(tmp_path_factory):
    with running_slurm(tmp_path_factory.mktemp("slurm"), accounting=True):
        yield


def farm(recipe, *arguments, status=0):
    """Runs tumble-slurm. Returns its output, and the nodes that its array tasks ran on."""
    before = set(queue("--states=all"))
    printed = call(SCRIPT, recipe, "-o", OUT, *arguments, status=status, timeout=300)
    jobs = [line.split(" ") for line in queue("--states=all", columns="%i %N")]
    return printed, [node for job, node in jobs if job not in before and "_" in job and node]


def table(folder):
    rows = csv.DictReader(Path(folder, "results.csv").read_text().splitlines())
    return [(row["name"], row["state"], row["settled"], row["checksum"]) for row in rows]


def test_a_wedge_has_the_checksums_of_local_bakes_and_a_rerun_skips_it(tmp_path):
    wedge = [write_scene(tmp_path / "heap.json", heap(30, to=3)), "--vary", "bodies[box*].friction=0.1:0.6:6"]
    printed, nodes = farm("batch", *wedge, "--sbatch=--time=5 --comment=all", "--task-sbatch=--comment=task")
    comments = set(queue("--states=all", columns="%j %k"))
    assert {"tumble-bake task", "tumble-gather all"} <= comments
    call(TUMBLE, "batch", *wedge, "-o", "local")
    assert table(OUT) == table("local")
    assert len({checksum for *_, checksum in table(OUT) if checksum in printed}) == 6
    assert (len(nodes), set(nodes)) == (6, {"n1", "n2"})
    assert farm("batch", *wedge) == (printed, [])
    assert farm("batch", *wedge, "--no-wait")[0].strip().isdigit()
    wait_until(lambda: not queue())


def test_a_failed_shot_is_reported_and_only_it_is_baked_again(tmp_path):
    (shots := tmp_path / "shots").mkdir()
    for name, scene in {"a": drop(), "b": {"bodies": [ball("ball", [0, 0, 1], mass=-1)]}, "c": drop(to=1)}.items():
        write_scene(shots / f"{name}.json", scene)
    rows = json.loads(farm("batch", shots, "--json", "--at-once=2", status=2)[0])["tasks"]
    assert [row["state"] for row in rows] == ["baked", "failed", "baked"]
    assert "bodies[0].mass" in rows[1]["error"]
    write_scene(shots / "b.json", drop(to=3))
    assert len(farm("batch", shots)[1]) == 1
    assert [row[3] for row in table(OUT)] == [bake(shot, "local.npy")["checksum"] for shot in sorted(shots.iterdir())]


def test_a_requeued_task_gives_the_same_bits(tmp_path):
    shot = write_scene(tmp_path / "heap.json", heap(200, to=6) | {"settings": {"to": 6, "substeps": 150}})
    gather, _ = farm("batch", shot, "--progress", "--no-wait")

    def log():
        return "".join(path.read_text() for path in OUT.glob("logs/*_0.log"))

    wait_until(lambda: "progress" in log())
    (task,) = queue("--name=tumble-bake")
    call("scontrol", "requeue", task)
    wait_until(lambda: not queue("--states=running,completing", "--name=tumble-bake"))
    assert not list(OUT.glob("heap.*"))
    checksum = bake(shot, "local.npy")["checksum"]
    wait_until(lambda: gather.strip() not in queue())
    assert log().count("heap: baking") == 2
    assert table(OUT)[0][3] == checksum


RENDERER = """
import pathlib, shutil, sys
frame, file = sys.argv[1].removeprefix("--frame="), sys.argv[2]
if pathlib.Path(f"broken {frame}").exists():
    sys.exit("out of light")
shutil.copy(file, f"image.{frame}.npy")
"""


def test_each_render_task_fetches_its_own_frame_of_one_bake(daemons, tmp_path):
    server = daemons.start_server()
    shot = write_scene(tmp_path / "shot.json", heap(30, to=1) | {"settings": {"to": 1, "first_frame": 1001}})
    chain = [shot, "--server", server.address, "--frames", "1010:1015"]
    chain += ["--", sys.executable, "-c", RENDERER, "--frame={frame}", "{file}"]
    Path("broken 1012").touch()
    printed, nodes = farm("render", *chain, status=1)
    log = re.fullmatch("Frame 1012 failed; see (.*)\nRendered: 5 of 6 frames.\n", printed)[1]
    assert "out of light" in Path(log).read_text()
    assert set(nodes) == {"n1", "n2"}
    Path("broken 1012").unlink()
    printed, nodes = farm("render", *chain)
    assert (printed, len(nodes)) == ("Rendered: 6 of 6 frames.\n", 1)
    assert farm("render", *chain) == (printed, [])

    assert server.rpc("ListJobs").jobs[0].checksum == bake(shot, "local.npy")["checksum"]
    for frame in range(1010, 1016):
        assert np.array_equal(np.load(f"image.{frame}.npy"), np.load("local.npy")[[frame - 1001]])
    assert len(server.log("^started")) == 1


@pytest.mark.parametrize(
    "gate", [["--require-settled"], ["--max-fallen=0", "--max-pass-throughs=0", "--until-settled"]]
)
def test_nothing_is_rendered_if_the_bake_fails_a_gate(daemons, tmp_path, gate):
    shot = write_scene(tmp_path / "shot.json", drop(to=0.5, ground={"enabled": False}))
    flags = ["--server", daemons.start_server().address, *gate]
    printed, nodes = farm("render", shot, *flags, "--", "touch", "image", status=4)
    assert (printed.split(":")[0], nodes) == ("Nothing was rendered", [])
    assert not Path("image").exists()


def test_two_renders_into_one_folder_each_read_their_own_bake(daemons, tmp_path):
    server = daemons.start_server()
    for height in (1, 2):
        shot = write_scene(tmp_path / f"{height}.json", {"bodies": [ball("ball", [0, 0, height])]})
        wait_for_both = f'touch {height}.on; until [ -e 1.on ] && [ -e 2.on ]; do sleep 0.1; done; cp "$0" {height}.npy'
        flags = ["--server", server.address, "--frames", "0", "--no-wait"]
        farm("render", shot, *flags, "--", "sh", "-c", wait_for_both, "{file}")
    wait_until(lambda: not queue())
    assert [np.load(f"{height}.npy")[0, 0, 14] for height in (1, 2)] == [1, 2]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("batch shot.json --vary fricton=1", '"fricton" is not a field'),
        ("batch shot.json --task=0", "use it with `tumble batch` instead"),
        ("render shot.json", "render needs the command"),
        ("render shot.json --frames 50:70 -- true", "within the bake's 0:60"),
        ("render shot.json --frames 1-5 -- true", "is not a range"),
        ("workers 0", "at least 1"),
        ("workers 2 --object-store s3://b/p", "need the farm's --database"),
        ("workers 2 --metrics-listen=127.0.0.1:0", "is not for workers"),
        ("workers 2 --database postgres://me:hunter2@127.0.0.1:1/d", "shows its password"),
        ("workers 2 --database postgres://127.0.0.1:1/d?password=hunter2", "shows its password"),
    ],
)
def test_bad_usage_submits_nothing(arguments, words, daemons, tmp_path):
    write_scene(tmp_path / "shot.json", drop())
    recipe, *flags = arguments.split()
    command = [SCRIPT, recipe, "-o", OUT, *flags[:1], "--server", daemons.start_server().address, *flags[1:]]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, queue()) == (2, [])
    assert words in done.stderr
    assert "hunter2" not in done.stderr


@pytest.fixture
def cap():
    """Gives a function that caps the jobs that the user may submit, through their association or their QOS."""
    association = ["user", getpass.getuser(), "set"]

    def set_cap(count, kind="association"):
        where = association if kind == "association" else ["qos", "normal", "set"]
        sacctmgr("modify", *where, f"MaxSubmitJobs={count}")
        shown = f"MaxSubmitJobs{'' if kind == 'association' else 'PU'}={count}("
        wait_until(lambda: shown in call("scontrol", "show", "assoc_mgr"))

    wait_until(lambda: not queue())
    yield set_cap
    for where in (association, ["qos", "normal", "set"]):
        subprocess.run(["sacctmgr", "--immediate", "modify", *where, "MaxSubmitJobs=-1"], check=False)
    wait_until(lambda: not re.search(r"MaxSubmitJobs(PU)?=\d", call("scontrol", "show", "assoc_mgr")))


def wedge_of(count):
    return [write_scene(Path("drop.json"), drop()), "--vary", f"bounce=0.1:0.9:{count}"]


@pytest.mark.parametrize(("kind", "count", "elements"), [("association", 3, 1), ("qos", 6, 4), ("qos", 1, 1)])
def test_tasks_share_array_elements_evenly_under_a_users_cap(cap, kind, count, elements):
    cap(count, kind)
    printed, nodes = farm("batch", *wedge_of(12))
    assert "Baked: 12 of 12." in printed
    assert len(nodes) == elements
    assert [log.read_text().count(": baking") for log in OUT.glob("logs/*_*.log")] == [12 // elements] * elements


def test_it_keeps_within_the_clusters_cap_without_waiting_for_sbatch_to_give_up(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    with running_slurm(folder, "MaxJobCount=7"):
        printed, nodes = farm("batch", *wedge_of(12))
    assert "Baked: 12 of 12." in printed
    assert 1 < len(nodes) < 7


@pytest.mark.parametrize("count", [1, 4])
def test_a_frame_that_fails_does_not_stop_those_that_share_its_element(cap, daemons, count):
    cap(count)
    Path("broken 2").touch()
    chain = [write_scene(Path("shot.json"), drop()), "--server", daemons.start_server().address, "--frames", "1:6"]
    printed, _ = farm("render", *chain, "--", sys.executable, "-c", RENDERER, "--frame={frame}", "{file}", status=1)
    log = re.fullmatch("Frame 2 failed; see (.*)\nRendered: 5 of 6 frames.\n", printed)[1]
    assert "out of light" in Path(log).read_text()


def test_a_gate_holds_when_the_frames_can_only_be_submitted_after_the_bake(cap, daemons):
    cap(1)
    shot = write_scene(Path("shot.json"), drop(to=0.5, ground={"enabled": False}))
    farm("render", shot, "--server", daemons.start_server().address, "--require-settled", "--", "touch", "x", status=4)
    assert not Path("x").exists()


def test_it_waits_while_other_jobs_fill_the_cap(cap, daemons):
    cap(2)
    others = call("sbatch", "--parsable", "--hold", "--array=0-1", "--wrap=true").strip()
    script = daemons.start(SCRIPT, "batch", *wedge_of(3), "-o", OUT)
    wait_until(lambda: "waiting for room" in (daemons.folder / "0.log").read_text())
    call("scancel", others)
    assert script.wait(300) == 0
    assert [row[1] for row in table(OUT)] == ["baked"] * 3


@pytest.mark.parametrize(
    ("count", "flags", "words"), [(0, [], "no jobs at all"), (9, ["--sbatch=-pnone"], "partition")]
)
def test_a_refusal_that_waiting_cannot_cure_is_an_error(cap, count, flags, words):
    cap(count)
    command = [SCRIPT, "batch", *wedge_of(3), "-o", OUT, *flags]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert (done.returncode, queue()) == (1, [])
    assert words in done.stderr


def worker_logs():
    return "".join(path.read_text() for path in OUT.glob("logs/*.log"))


def start_workers(shared, count, *flags):
    """Uses the environment of one of the farm's servers, which has settings that two workers could not share."""
    variables = {"DATABASE": shared.database_url, "DATA_DIR": "data", "TLS_CERT": "absent.pem"}
    variables = shared.environment | {f"TUMBLE_SERVER_{name}": value for name, value in variables.items()}
    command = [SCRIPT, "workers", count, "-o", OUT, "--object-store", shared.store_url, "--workers=1", *flags]
    return call(*command, env=variables).split()


def test_workers_empty_the_queue_and_leave_and_show_no_secret(parts, daemons):
    shared = parts.new_farm()
    server = daemons.start_server(*shared.flags, "--workers=1", env=shared.environment)
    server.wait_for_state(busy := server.submit(endless()), "running")
    scenes = [heap(10 + more, to=1) for more in range(4)]
    jobs = [server.submit(scene) for scene in scenes]
    (array,) = start_workers(shared, 2, "--exit-when-idle=5")

    wait_until(lambda: worker_logs().count('"listening"') == 2)
    shown = call("scontrol", "show", "job", array) + call("scontrol", "write", "batch_script", array, "-")
    shown += "".join(line for line in call("ps", "-ww", "-Ctumble-server", "-oargs=").splitlines() if "/dev/fd" in line)
    assert shown.count("--token-file") >= 3
    for address in re.findall(r'"listening".*"address":"(.*?)"', worker_logs()):
        assert address.startswith("127.0.0.1:")
        assert "token" in run("jobs", "--server", address).stderr

    for job, scene in zip(jobs, scenes, strict=True):
        assert server.wait_for_state(job, "succeeded").checksum == bake(scene, "local.npy")["checksum"]
    wait_until(lambda: not queue())
    assert set(queue("--states=all", f"--jobs={array}", columns="%T")) == {"COMPLETED"}
    wait_until(lambda: server.rpc("GetServerInfo").servers == 1)
    for secret in (parts.postgres.password, parts.store.secret_key):
        assert secret not in shown + worker_logs()
    server.rpc("CancelJob", job_id=busy)


def test_a_cap_starts_fewer_workers_and_a_cancelled_one_hands_its_bake_over(parts, cap, daemons):
    shared = parts.new_farm()
    server = daemons.start_server(*shared.flags, "--workers=1", env=shared.environment)
    server.wait_for_state(server.submit(endless("first")), "running")
    job = server.submit(endless("second"))
    cap(2)
    (array,) = start_workers(shared, 50)
    server.wait_for_state(job, "running")
    assert len(queue()) == 1
    call("scancel", array)
    server.wait_for_state(job, "queued")
    wait_until(lambda: "handed over" in worker_logs())
