"""What a gRPC client receives."""

import grpc
import numpy as np
import xxhash

from harness import PATIENCE, Received, bake, ball, drop, failure, rain, to_message
from tumble.v1 import bake_service_pb2


def as_bytes(scene):
    options = bake_service_pb2.StreamOptions(matrix_encoding="MATRIX_ENCODING_BYTES")
    return bake_service_pb2.BakeRequest(scene=to_message(scene), stream=options)


def test_header_frames_and_summary_describe_the_bake(server):
    got = Received(server.call(drop(fps=24, first_frame=1001, **{"from": -1})))
    assert (got.ids, got.header.frame_count, got.header.fps) == (["ball"], 73, 24)
    assert [(chunk.frame, chunk.time) for chunk in got.chunks] == [(1001 + k, -1 + k / 24) for k in range(73)]
    assert got.summary.settled
    assert 1011 < got.summary.settled_frame < 1020
    assert got.summary.steps == 72 * 20
    assert got.summary.checksum == xxhash.xxh64(got.matrices.tobytes()).hexdigest()


def test_a_client_with_default_limits_receives_forty_thousand_bodies(server, tmp_path):
    scene = rain(40_000, to=0.2)
    embedded = bake(scene, tmp_path / "out.npy")
    assert len(embedded["unsettled"]) == 40_000
    for request in (scene, as_bytes(scene)):
        got = Received(server.call(request))
        assert got.ids == embedded["ids"]
        assert np.array_equal(got.matrices, np.load(tmp_path / "out.npy"))
        assert not got.summary.HasField("settled_frame")
        assert (got.summary.unsettled_count, len(got.summary.unsettled)) == (40_000, 1000)


def test_long_ids_continue_in_further_messages(server, tmp_path):
    scene = rain(9000, to=0.1, prefix="x" * 1000)
    ids = [body["id"] for body in scene["bodies"]]
    got = Received(server.call(as_bytes(scene)))
    assert "more_ids" in got.events
    assert got.ids == ids
    assert bake(scene, tmp_path / "out.npy", "--server", server.address)["unsettled"] == ids


def test_every_break_comes_once_after_its_frame_however_many_there_are(server, tmp_path):
    scene = rain(5000, to=0.5)
    scene["settings"]["first_frame"] = 1001
    scene["joints"] = [
        {"id": f"{'x' * 1000}{i}", "type": "JOINT_TYPE_FIXED", "a": body["id"], "break_force": 5 if i else 50}
        for i, body in enumerate(scene["bodies"])
    ]
    scene["forces"] = [{"force": [0, 0, -100], "start": 0.3}]
    got = Received(server.call(as_bytes(scene)))
    names = [joint["id"] for joint in scene["joints"]]
    assert [(event.joint, event.frame) for event in got.breaks] == [
        *((name, 1002) for name in names[1:]),
        (names[0], 1011),
    ]
    assert 0.3 < got.breaks[-1].time < 0.32
    assert got.summary.break_count == 5000
    printed = bake(scene, tmp_path / "out.npy", "--server", server.address)["breaks"]
    assert printed == [
        {"joint": e.joint, "time": e.time, "frame": e.frame, "a": e.a, "b": None}
        | {"position": list(e.position), "normal": list(e.normal), "area": 0, "force": e.force}
        for e in got.breaks
    ]
    assert list(got.report.breaks) == got.breaks


def test_bones_follow_the_bodies(server):
    bones = [{"id": "tip", "parent": "root", "position": [0, 0, 1], "tip": [1, 0, 0]}, {"id": "root"}]
    got = Received(server.call({**drop(), "rigs": [{"id": "tail", "gravity_scale": 1, "damper": 0, "bones": bones}]}))
    assert got.ids == ["ball", "tail/tip", "tail/root"]
    assert got.matrices[0, 1, 14] == 1
    assert got.summary.unsettled == ["tail/tip"]


def test_tiny_frames_share_messages(server):
    got = Received(server.call(as_bytes(drop(to=2000))))
    assert len(got.chunks) == 60_001
    assert len(got.events) < 6000


def test_a_scene_with_no_bodies_has_empty_frames_and_a_warning(server):
    got = Received(server.call({"settings": {"to": 1}}))
    assert len(got.chunks) == 31
    assert "no bodies" in got.header.warnings[0]


def test_bad_requests_are_refused_and_the_server_keeps_working(server):
    newer = as_bytes(drop())
    newer.run.MergeFromString(b"\x78\x01")
    for request, words in [
        ({"bodies": [ball("crate", [0, 0, "NaN"])]}, 'bodies[0].position[2] (body "crate")'),
        ({"bodies": [ball("木" * 50_000, [0, 0, 0])]}, "longer than"),
        (bake_service_pb2.BakeRequest(), "scene: is missing"),
        (newer, "run: unknown field number 15"),
    ]:
        code, message = failure(server.call(request))
        assert code == grpc.StatusCode.INVALID_ARGUMENT
        assert words in message
    code, message = failure(server.channel.unary_stream("/tumble.v1.BakeService/Bake")(b"\xff", timeout=PATIENCE))
    assert (code, "not a tumble.v1.BakeRequest" in message) == (grpc.StatusCode.INVALID_ARGUMENT, True)
    assert Received(server.call(drop())).summary.settled


def test_a_diverging_bake_is_aborted_after_finite_frames(server):
    stream = server.call(drop(gravity=[0, 0, 1e30]))
    frames = []

    def checked():
        for message in stream:
            assert not message.HasField("summary")
            for chunk in message.frames.chunks:
                assert np.isfinite(chunk.matrices).all()
                frames.append(chunk.frame)
                yield

    code, message = failure(checked())
    assert code == grpc.StatusCode.ABORTED
    assert f"at frame {frames[-1] + 1} " in message
    assert '"ball"' in message


def test_health_and_reflection(server):
    assert server.is_serving()
    assert server.is_serving(b"tumble.v1.BakeService")
    reflect = server.channel.stream_stream("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo")
    list_services, find_scene = b"\x3a\x00", b"\x22\x0ftumble.v1.Scene"
    services, descriptor = reflect(iter([list_services, find_scene]), timeout=PATIENCE)
    assert b"tumble.v1.BakeService" in services
    assert b"angular_velocity" in descriptor
