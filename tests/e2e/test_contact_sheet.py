"""The page of a batch's takes, in a real browser."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from selenium.webdriver import Keys
from selenium.webdriver.common.by import By

from harness import drop, run
from preview_page import Page


@pytest.fixture
def page(chromium: Any, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Page]:
    monkeypatch.chdir(tmp_path)
    Path("drop.json").write_text(json.dumps(drop()))
    sheet = Page(chromium, tmp_path)
    sheet.path = tmp_path / "out/results.html"
    yield sheet
    assert sheet.console_messages() == []


def open_batch(page: Page, *flags: str, status: int = 0) -> None:
    done = run("batch", "-o", "out", *flags)
    assert done.returncode == status, done.stderr
    page.open(size=(1200, 800))


def texts(page: Page, selector: str) -> list[str]:
    page.wait_for_paint()
    return [element.text for element in page.driver.find_elements(By.CSS_SELECTOR, selector)]


def balls(page: Page, tint: str) -> np.ndarray:
    """Where that tint is in each picture, in pixels from the picture's corner."""
    screen = page.picture(whole=True)
    places = []
    for element in page.driver.find_elements(By.CSS_SELECTOR, ".picture"):
        x, y, width, height = (round(element.rect[key]) for key in ("x", "y", "width", "height"))
        pixels = page.pixels(tint, screen.crop((x, y, x + width, y + height)))
        places.append(pixels.mean(axis=0) if len(pixels) else [np.nan, np.nan])
    return np.array(places)


@pytest.mark.parametrize("form", ["npy", "csv", "html"])
def test_takes_play_in_step_from_one_camera(page: Page, form: str) -> None:
    open_batch(page, "drop.json", "--vary", "gravity=[0,0,-9],[0,0,-1],[0,0,-0.1]", "--format", form)
    assert texts(page, ".take h2") == [f"gravity = [0,0,{g}]" for g in (-9, -1, -0.1)]
    assert [state.split(" at ")[0] for state in texts(page, ".state")] == ["Settled", "Settled", "Not settled"]
    assert "drop_gravity=0,0,-1" in texts(page, ".file")[1]
    assert any(finding.startswith('still moving: "ball"') for finding in texts(page, ".take:last-child .finding"))
    page.press(*[Keys.RIGHT] * 10)
    heights = balls(page, "moving")[:, 1]
    assert heights[0] - 20 > heights[1] > heights[2]
    page.press(Keys.END)
    before = balls(page, "resting")[:2]
    assert abs(before[0] - before[1]).max() < 2
    page.point_at(300, 200).click_and_hold().move_by_offset(0, 60).release().perform()
    after = balls(page, "resting")[:2]
    assert abs(after[0] - after[1]).max() < 2 < abs(after - before).max()
    assert page.requests() <= {page.path.as_uri(), "data:,"}


def test_more_takes_than_a_browser_has_contexts_are_all_drawn(page: Page) -> None:
    open_batch(page, "drop.json", "--vary", "mass=1..26", "--to", "0.2")
    assert page.text("#facts") == "26 takes · 26 not settled"
    page.find("#page-size option[value='24']").click()
    page.find("#view").send_keys(Keys.END)
    assert np.isfinite(balls(page, "moving")).sum() == 2 * 24
    page.find("#next").click()
    assert texts(page, ".take h2") == ["mass = 25", "mass = 26"]
    assert np.isfinite(balls(page, "moving")).all()
    assert page.path.read_text().count('"triangles":') == 1


def test_failures_gates_and_odd_names_are_shown_as_text(page: Page) -> None:
    name = "<img src=x onerror=alert(1)> #?%"
    scene = drop(to=0.1)
    scene["bodies"][0]["id"] = "</script><b>"
    Path(f"{name}.json").write_text(json.dumps(scene))
    Path("bad.json").write_text(json.dumps(drop(fps=-1)))
    open_batch(page, f"{name}.json", "bad.json", "--format", "html", "--require-settled", status=2)
    assert page.text("#facts") == "2 takes · 1 not settled · 1 failed a gate · 1 not baked"
    assert texts(page, ".take h2") == [name, "bad"]
    assert '--require-settled is not met; still moving: "</script><b>"' in page.text(".finding.bad")
    assert "settings.fps" in texts(page, ".picture")[1]
    page.find(".file a").click()
    assert page.text("#title") == name


def test_gathering_draws_what_other_commands_baked(page: Page) -> None:
    wedge = ["drop.json", "--vary", "mass=1,2"]
    assert run("batch", "-o", "out", *wedge, "--task", "1").returncode == 0
    assert not page.path.exists()
    open_batch(page, *wedge, "--gather", status=1)
    page.press(Keys.END)
    assert np.isfinite(balls(page, "resting")[:, 0]).tolist() == [False, True]


def test_a_format_without_a_reader_still_gets_its_verdict(page: Page) -> None:
    open_batch(page, "drop.json", "--format", "glb")
    assert page.text(".picture") == "No picture: add npy to --format to see it here."
    assert page.text(".state").startswith("Settled")
