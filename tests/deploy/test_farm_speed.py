"""A second server nearly halves the time for a wedge. scripts/check-deploy runs nothing beside this."""

import json
import os
import time

import pytest

from farm_servers import Servers, shot
from harness import wait_until
from real_tools import write_scene


def seconds_for_a_wedge(servers, count, path):
    started = [servers.start(checkpoint_interval=None, lease=None) for _ in range(count)]
    wait_until(lambda: started[0].rpc("GetServerInfo").servers == count)
    start = time.monotonic()
    done = started[0].cli("batch", path, "-o", servers.farm.name, "--vary", "seed=1..8", "--json")
    seconds = time.monotonic() - start
    assert done.returncode == 0, done.stderr
    assert len(servers.log("^started")) == 8
    checksums = [task["checksum"] for task in json.loads(done.stdout)["tasks"]]
    servers.stop()
    return seconds, checksums


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="each server needs a core")
def test_two_servers_finish_a_wedge_at_least_1_7_times_as_fast_as_one(daemons, parts, tmp_path, report):
    path = write_scene(tmp_path / "shot.json", shot(0, work=1.5))
    for _ in range(5):  # Other work on the machine can spoil one pair of timings.
        one, two = (seconds_for_a_wedge(Servers(daemons, parts.new_farm()), count, path) for count in (1, 2))
        assert one[1] == two[1]
        report(f"a wedge of 8 took {one[0]:.1f} s on one server and {two[0]:.1f} s on two: {one[0] / two[0]:.2f} times")
        if one[0] / two[0] >= 1.7:
            break
    assert one[0] / two[0] >= 1.7
