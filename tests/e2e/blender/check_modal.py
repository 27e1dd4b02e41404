"""The modal operator that the panel starts. Headless Blender sends no events, so the tests send them."""

from collections.abc import Iterator
from functools import partial
from types import SimpleNamespace
from typing import Any
from unittest.mock import MagicMock

import pytest
from stage import assign, body, floor, last_position, snapshot
from tumble_blender.api import Scene, bpy
from tumble_blender.operators import Bake, _Baker
from tumble_blender.panel import Panel


class FakeOperator(_Baker):
    """Stands in for the operator, which only Blender can create."""

    invoke, writes_keys = Bake.invoke, Bake.writes_keys

    def __init__(self) -> None:
        self.report, self.context = MagicMock(), window_context()

    def send(self, event: str) -> set[str]:
        operator: Any = self
        outcome: set[str] = operator.modal(self.context, SimpleNamespace(type=event))
        return outcome


def window_context() -> Any:
    real = {name: getattr(bpy.context, name) for name in ("scene", "view_layer", "evaluated_depsgraph_get")}
    context = MagicMock(**real)
    context.preferences.addons = bpy.context.preferences.addons
    context.preferences.system.ui_scale, context.region.width = 1, 2000
    return context


@pytest.fixture
def operator() -> Iterator[Any]:
    started: Any = FakeOperator()
    yield started
    if Bake.progress:
        started.send("ESC")


def panel_text() -> str:
    panel = MagicMock()
    panel._draw_settings = partial(Panel._draw_settings, panel)
    Panel.draw(panel, window_context())
    return str(panel.mock_calls)


def tick(operator: Any) -> set[str]:
    operator._baking.run.has_ended(0.01)
    outcome: set[str] = operator.send("TIMER")
    return outcome


def test_it_runs_to_the_end(operator: Any) -> None:
    floor()
    crate = body("crate", (0, 0, 0.6))
    assert operator.invoke(operator.context, None) == {"RUNNING_MODAL"}
    assert any(tick(operator) == {"FINISHED"} for _ in range(6000))
    assert last_position(crate) == pytest.approx([0, 0, 0.5], abs=0.005)
    assert "Baked 25 frames of 2 bodies, at rest" in panel_text()
    operator.context.window_manager.event_timer_remove.assert_called_once()


def test_it_shows_progress_and_escape_changes_nothing(scene: Scene, operator: Any) -> None:
    floor()
    body("crate", (0, 0, 1))
    assign(scene.rigidbody_world, substeps_per_frame=30_000).point_cache.frame_end = 10_000
    before = snapshot()
    operator.invoke(operator.context, None)
    assert any(tick(operator) and "of 10000" in str(Bake.progress) for _ in range(6000))
    assert "of 10000" in panel_text()
    assert not bpy.ops.tumble.bake.poll()
    assert (operator.send("G"), operator.send("MIDDLEMOUSE")) == ({"RUNNING_MODAL"}, {"PASS_THROUGH"})
    assert operator.send("ESC") == {"CANCELLED"}
    assert operator._baking.run.has_ended()
    assert snapshot() == before
