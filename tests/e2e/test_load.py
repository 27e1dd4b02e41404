"""Many clients at once."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from harness import PATIENCE, SANITIZED, rain, reference, wait_until

CLIENTS, FRAMES = (40, 13) if SANITIZED else (200, 61)  # A sanitized server is unoptimised, and many times slower.


def test_two_hundred_clients_get_right_answers_from_a_server_of_bounded_size(start_server, data, tmp_path):
    scenes = [rain(2000 + index, to=(FRAMES - 1) / 30) for index in range(4)]  # 15 MiB each, so 3 GiB to send.
    expected = [reference(scene, tmp_path) for scene in scenes]
    server = start_server("--data-dir", data, "--metrics-listen", "127.0.0.1:0", "--workers", 2)
    all_open = threading.Barrier(CLIENTS, timeout=PATIENCE)

    def client(number):
        """Returns whether it read to the end. All clients stall at first. Then some are fast, slow, or cancel."""
        rng, (matrices, summary) = random.Random(number), expected[number % 4]
        first, pause = rng.randrange(5), rng.choice([0, 0, 0.05])
        last = rng.choice([None, None, None, rng.randrange(FRAMES)])
        with server.connect() as channel:
            if submits := rng.random() < 0.5:
                stream = server.stream(server.submit(scenes[number % 4], channel=channel), channel, first_frame=first)
            else:
                options = {"matrix_encoding": "MATRIX_ENCODING_BYTES", "first_frame": first}
                stream = server.rpc("Bake", channel=channel, scene=scenes[number % 4], stream=options)
            header = next(stream).header
            assert header.ids == summary["ids"]
            all_open.wait()
            frame = first
            for message in stream:
                for chunk in message.frames.chunks:
                    assert np.array_equal(np.frombuffer(chunk.matrix_bytes), matrices[frame].ravel())
                    frame += 1
                if last is not None and frame > last:
                    server.rpc("CancelJob", job_id=header.job_id) if submits and number % 2 else stream.cancel()
                    return False
                time.sleep(pause)
            assert (frame, message.summary.checksum) == (FRAMES, summary["checksum"])
            return True

    with ThreadPoolExecutor(CLIENTS) as pool:
        finished = list(pool.map(client, range(CLIENTS)))
    wait_until(lambda: server.metrics()["tumble_open_calls"] == 0)
    print(f"{sum(finished)} finished; the server's peak is {server.memory_mib():.0f} MiB")
    assert CLIENTS / 2 < sum(finished) < CLIENTS
    assert server.metrics()["tumble_bakes_started_total"] == 4
    assert SANITIZED or server.memory_mib() < 100 + 3 * CLIENTS
