"""A refusal names its field and its reason as data, so that no program has to read the message."""

import grpc
import pytest

from harness import ball, drop, rain
from tumble.v1 import error_pb2


def field_error(call):
    with pytest.raises(grpc.RpcError) as raised:
        call()
    failure = raised.value
    details = error_pb2.StatusDetails.FromString(dict(failure.trailing_metadata())["grpc-status-details-bin"])
    assert (details.code, details.message) == (failure.code().value[0], failure.details())
    (detail,) = details.details
    error = error_pb2.FieldError()
    assert detail.Unpack(error)
    return error.field, error_pb2.FieldErrorReason.Name(error.reason).removeprefix("FIELD_ERROR_REASON_")


def with_ball(**fields):
    return {"bodies": [ball("a", [0, 0, 1]), ball("b", [0, 0, 3]) | fields]}


def test_a_bad_scene_is_described_in_the_details(start_server):
    server = start_server("--max-bodies", 5, "--max-frames", 100)
    cases = [
        (with_ball(bounce=2), "scene.bodies[1].bounce", "INVALID_VALUE"),
        (with_ball(id=""), "scene.bodies[1].id", "MISSING"),
        (with_ball(mass=1, density=1), "scene.bodies[1].density", "CONFLICT"),
        (with_ball(velocity=[1, 2]), "scene.bodies[1].velocity", "LIST_TOO_SHORT"),
        (with_ball(velocity=[1, 2, 3, 4]), "scene.bodies[1].velocity", "LIST_TOO_LONG"),
        (with_ball(kind=7), "scene.bodies[1].kind", "UNKNOWN_FIELD"),
        ({"shapes": {'a"b': {"sphere": {}}}}, r'scene.shapes["a\"b"].sphere.radius', "INVALID_VALUE"),
        (drop(to=100), "scene.settings.to", "OVER_LIMIT"),
        (rain(6, to=0), "scene", "OVER_LIMIT"),
        (drop() | {"solver_revision": 9999}, "scene.solver_revision", "WRONG_REVISION"),
    ]
    for scene, field, reason in cases:
        assert field_error(lambda scene=scene: server.submit(scene)) == (field, reason)
        assert field_error(lambda scene=scene: server.rpc("ValidateScene", scene=scene)) == (field, reason)


def test_a_field_of_the_request_is_described_too(server):
    assert field_error(lambda: server.submit(drop(), run={"label": "x" * 5000})) == ("run.label", "INVALID_VALUE")
