"""A server refuses what exceeds its limits, and keeps working afterwards."""

import json

import grpc
import pytest

from harness import PATIENCE, Received, ball, drop, endless, failure, rain, wait_until, weighs_memory

Code = grpc.StatusCode


def with_shape(shape):
    return {"bodies": [{"id": "rock", "shape": shape, "position": [0, 0, 5]}]}


def nested(depth):
    shape = {"sphere": {"radius": 1}}
    for _ in range(depth):
        shape = {"compound": {"parts": [{"shape": shape}]}}
    return with_shape(shape)


def with_joints(count):
    return {**drop(), "joints": [{"id": f"{i}", "type": "JOINT_TYPE_BALL", "a": "ball"} for i in range(count)]}


def with_bones(count):
    return {**drop(), "rigs": [{"id": "tail", "bones": [{"id": f"{i}"} for i in range(count - 1)]}]}


def named_hull(count):
    points = [x for i in range(count) for x in (i % 2, i // 2 % 2, i * i / 30)]
    return {**with_shape({"ref": "rock"}), "shapes": {"rock": {"hull": {"points": points}}}}


def with_triangles(count):
    return with_shape({"mesh": {"points": [0, 0, 0, 1, 0, 0, 0, 1, 0], "triangles": [0, 1, 2] * count}})


@pytest.mark.parametrize(
    ("flag", "field", "limit", "make_scene"),
    [
        ("--max-bodies", "bodies", 5, lambda count: rain(count, to=0)),
        ("--max-bodies", "bodies", 5, with_bones),
        ("--max-joints", "joints", 5, with_joints),
        ("--max-items", "items", 5, lambda count: {**drop(), "forces": [{"force": [0, 0, 1]}] * count}),
        ("--max-frames", "frames", 5, lambda count: drop(fps=1, to=count - 1)),
        ("--max-substeps", "substeps", 50, lambda count: drop(substeps=count)),
        ("--max-mesh-size", "mesh_size", 5, named_hull),
        ("--max-mesh-size", "mesh_size", 5, with_triangles),
        ("--max-nesting", "nesting", 5, nested),
        ("--max-output-size", "output_bytes", 640, lambda size: rain(-(-size // 128), to=0)),
    ],
)
def test_a_scene_at_a_limit_is_accepted_and_one_over_it_is_refused(start_server, flag, field, limit, make_scene):
    server = start_server(flag, limit)
    assert getattr(server.rpc("GetServerInfo").limits, field) == limit
    server.fetch(server.submit(make_scene(limit)))
    for name in ("Bake", "SubmitJob", "ValidateScene"):
        code, message = failure(lambda name=name: server.rpc(name, scene=make_scene(limit + 1)))
        assert (code, f"limit is {limit} ({flag})" in message) == (Code.INVALID_ARGUMENT, True)


def test_a_request_that_is_too_large_is_not_worth_retrying(start_server):
    done = start_server("--max-request-size", "1K").cli("submit", "-", input=json.dumps(rain(100, to=1)))
    assert (done.returncode, "--max-request-size" in done.stderr) == (2, True)


def test_the_default_limits_admit_a_million_bodies_for_a_long_shot(server):
    limits = json.loads(server.cli("info", "--json").stdout)["limits"]
    assert limits["bodies"] >= 10**6
    assert limits["output_bytes"] >= 128 * 10**6 * 5000
    assert all(value > 0 for value in limits.values())


def as_field(number, content):
    """Encodes `content` as the length-delimited field `number` of a protobuf message."""
    size, length = len(content), b""
    while size >= 128:
        size, length = size >> 7, length + bytes([size & 127 | 128])
    return bytes([number << 3 | 2]) + length + bytes([size]) + content


@pytest.mark.parametrize(("entry", "flag"), [(b"\x12\x00", "bodies"), (b"\x42\x00", "joints"), (b"\x7a\x00", "items")])
@weighs_memory
def test_a_small_request_that_would_fill_the_memory_is_refused_before_parsing(server, entry, flag):
    request = as_field(1, entry * 21_000_000)
    code, message = failure(server.channel.unary_stream("/tumble.v1.BakeService/Bake")(request, timeout=PATIENCE))
    assert (code, f"--max-{flag}" in message) == (Code.INVALID_ARGUMENT, True)
    assert server.memory_mib() < 200


def test_nesting_past_the_parsers_own_limit_names_its_cause(server):
    code, message = failure(lambda: server.submit(nested(30)))
    assert (code, "deep" in message) == (Code.INVALID_ARGUMENT, True)
    shape = b""
    for _ in range(2000):
        shape = as_field(9, as_field(1, as_field(1, shape)))
    request = as_field(1, as_field(7, as_field(2, shape)))
    code, message = failure(server.channel.unary_stream("/tumble.v1.BakeService/Bake")(request, timeout=PATIENCE))
    assert (code, "deep" in message) == (Code.INVALID_ARGUMENT, True)


def test_a_bake_past_the_solve_time_fails_and_frees_its_worker(start_server):
    server = start_server("--workers", 1, "--max-solve-time", 1)
    slow, quick = server.submit(endless()), server.submit(drop())
    code, message = failure(server.stream(slow))
    assert (code, "--max-solve-time" in message) == (Code.OUT_OF_RANGE, True)
    assert server.fetch(quick).summary.settled
    assert server.cli("status", slow, "--wait").returncode == 2


def test_a_server_at_its_limit_of_open_calls_can_still_cancel_jobs(start_server):
    server = start_server("--max-open-calls", 2)
    streams = [server.call(endless()) for _ in range(2)]
    job_ids = [next(stream).header.job_id for stream in streams]
    code, message = failure(server.call(drop()))
    assert (code, "--max-open-calls" in message) == (Code.RESOURCE_EXHAUSTED, True)
    server.rpc("CancelJob", job_id=job_ids[0])
    wait_until(lambda: server.cli("submit", "-", input=json.dumps(drop())).returncode == 0)


@weighs_memory
@pytest.mark.parametrize("shape", [{"sphere": {"radius": 0.5}}, {"box": {"half": [1, 1, 1]}}])
def test_a_hundred_thousand_bodies_at_the_origin_are_refused(server, shape):
    crowd = {"bodies": [{"id": f"{i}", "shape": shape} for i in range(100_000)]}
    code, message = failure(server.stream(server.submit(crowd)))
    assert (code, "too many bodies are in one place" in message) == (Code.INVALID_ARGUMENT, True)
    assert server.memory_mib() < 1500
    assert Received(server.call({"bodies": [ball("ball", [0, 0, 1])]})).summary.settled
