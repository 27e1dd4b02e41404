"""deploy/slurm/tumble-slurm on a real Slurm, whose two nodes are on this machine."""

import csv
import getpass
import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from harness import TUMBLE, bake, ball, drop, heap, wait_until
from real_tools import DEPLOY, Daemons, call, free_ports, is_listening, write_scene

CONFIG = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.sock,cred_expire=5
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/%n.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
MailProg=/bin/true
ReturnToService=2
MaxArraySize=4  # So that six tasks take two arrays.
NodeName=n1 NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[1]} CPUs=2
NodeName=n2 NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[2]} CPUs=2
PartitionName=farm Nodes=ALL Default=YES State=UP
"""
OUT = Path("the farm's 100%j")  # Has characters that are special to the shell and to Slurm.


@pytest.fixture(scope="module", autouse=True)
def _cluster(tmp_path_factory):
    folder, ports = tmp_path_factory.mktemp("slurm"), free_ports(3)
    facts = {"host": socket.gethostname().split(".")[0], "user": getpass.getuser(), "folder": folder, "ports": ports}
    (folder / "slurm.conf").write_text(CONFIG.format(**facts))
    with Daemons(folder) as daemons, pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("SLURM_", "SBATCH_"))]:
            patch.delenv(name)
        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        patch.setenv("TUMBLE_BIN", str(TUMBLE.parent))
        call("mungekey", "--create", "--keyfile", folder / "munge.key")
        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        munge = folder / "munge.sock"
        daemons.start("munged", "--foreground", "--force", f"--socket={munge}", *files, ready=munge.exists)
        daemons.start("slurmctld", "-D", ready=lambda: is_listening(ports[0]))
        for node in ("n1", "n2"):
            daemons.start("slurmd", "-D", "-N", node)
        wait_until(lambda: call("sinfo", "--noheader", "--format=%D %T").split() == ["2", "idle"])
        yield
        call("scancel", "--partition=farm")
        wait_until(lambda: not queue())


def queue(*flags, columns="%i"):
    return call("squeue", "--noheader", "--array", f"--format={columns}", *flags).splitlines()


def farm(recipe, *arguments, status=0):
    """Runs tumble-slurm. Returns its output, and the nodes that its array tasks ran on."""
    before = set(queue("--states=all"))
    printed = call(DEPLOY / "slurm/tumble-slurm", recipe, "-o", OUT, *arguments, status=status, timeout=300)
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
    ],
)
def test_bad_usage_submits_nothing(arguments, words, daemons, tmp_path):
    write_scene(tmp_path / "shot.json", drop())
    recipe, *flags = arguments.split()
    command = [DEPLOY / "slurm/tumble-slurm", recipe, "-o", OUT, "--server", daemons.start_server().address, *flags]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, queue()) == (2, [])
    assert words in done.stderr
