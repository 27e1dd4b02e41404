"""Servers of one farm, and scenes that bake for long enough to be interrupted."""

import contextlib
import signal
from concurrent.futures import ThreadPoolExecutor

import xxhash

from harness import METRICS, Server, bake, heap, wait_until

LEASE = 5  # The shortest that a server accepts, in seconds.


class Servers:
    """Starts servers that have one worker and one thread, unless a keyword such as `workers=2` sets that flag."""

    def __init__(self, daemons, farm):
        self.daemons, self.farm, self.started = daemons, farm, []

    def start(self, listen="127.0.0.1:0", metrics=False, **settings):
        """A keyword that is None leaves its flag at the server's default. With metrics, a server takes 2 s to exit."""
        disk = self.daemons.folder / f"{self.farm.name}-disk{len(self.started)}"
        usual = {"workers": 1, "threads": 1, "lease": LEASE, "checkpoint_interval": 0.2, "data_dir": disk}
        flags = [f"--{k.replace('_', '-')}={v}" for k, v in (usual | settings).items() if v is not None]
        flags += METRICS if metrics else ()
        server = self.daemons.start_server(*self.farm.flags, *flags, listen=listen, env=self.farm.environment)
        server.farm, server.disk = self.farm, disk
        self.started.append(server)
        return server

    def stop(self):
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(Server.stop, self.started))

    def log(self, pattern):
        """Returns the matching lines of every server that has been started."""
        return [line for server in self.started for line in server.log(pattern)]


def shot(seed, work=1):
    """A scene of 301 frames that shares none with another seed's. A unit of `work` takes about a second to solve."""
    scene = heap(10, to=10)
    scene["settings"] |= {"seed": seed, "substeps": round(2500 * work), "freeze": {"enabled": False}}
    return scene


def local_checksums(scenes, folder):
    def checksum(index):
        return bake(scenes[index], folder / f"local{index}.npy", "--threads", 1)["checksum"]

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(checksum, range(len(scenes))))


def fetched_checksum(server, job_id):
    """Returns the checksum of the matrices that arrive, which must also be the one that the server reports."""
    got = server.fetch(job_id)
    assert xxhash.xxh64(got.matrices.tobytes()).hexdigest() == got.summary.checksum
    return got.summary.checksum


def jobs_in(lines):
    return [line["job"] for line in lines]


def live_objects(farm, job_id):
    """Returns the key and the file name of each object that the job's bake consists of."""
    join = "tumble.objects JOIN tumble.jobs USING (bake)"
    rows = farm.sql(f"SELECT key, name FROM {join} WHERE id = '{job_id}' AND delete_at IS NULL ORDER BY start")
    return {f"{farm.name}/{key}": name for key, name in rows}


def wait_for_checkpoint(farm, job_id):
    wait_until(lambda: "checkpoint.zst" in live_objects(farm, job_id).values())


@contextlib.contextmanager
def frozen(server):
    server.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        server.process.send_signal(signal.SIGCONT)


@contextlib.contextmanager
def away(part):
    part.stop()
    try:
        yield
    finally:
        part.start()
