"""The preview as a tool for review: finding and following a body, links, joints, meshes and small screens."""

import numpy as np
import pytest
from preview_scenes import box, faulty, pair
from selenium.webdriver import Keys
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput

import usd_stages
from gltf_files import CUBE_POINTS, Gltf
from harness import ROOT, ball, drop, wait_until


def white_pixels(page):
    """Those of joints, and a few of highlights."""
    return np.argwhere(np.asarray(page.picture()).min(axis=2) > 140)[:, ::-1]


def is_on_top(page, element):
    """Whether the element is in the window, and nothing covers its middle."""
    test = """
        const { x, y, width, height } = arguments[0].getBoundingClientRect();
        return arguments[0].contains(document.elementFromPoint(x + width / 2, y + height / 2));"""
    return page.script(test, element)


def test_a_body_is_found_by_name_and_seen_even_if_buried(page):
    places = [(x, y, z) for x in range(3) for y in range(3) for z in range(3)]
    bricks = [box("brick_{}_{}_{}".format(*at), [0.5] * 3, [*at[:2], at[2] + 0.5]) for at in places]
    page.open({"settings": {"to": 0.1}, "bodies": bricks})
    page.press("/", "BRICK_1_")
    assert page.text("#matches").split("\n")[5:] == ["brick_1_1_2", "3 more matches"]
    page.press("1_1", Keys.ENTER)
    assert (page.text("#selected-id"), page.text("#matches")) == ("brick_1_1_1", "")
    assert len(page.pixels("selected")) > 1000
    page.press("/", "] zz")
    assert (page.text("#matches"), page.text("#play")) == ("No body has that name.", "Play")
    page.press(Keys.ESCAPE, Keys.RIGHT)
    assert (page.text("#selected-id"), page.frame()) == ("brick_1_1_1", 1)


def test_the_camera_follows_the_selected_body(page):
    page.open({"settings": {"to": 2}, "bodies": [ball("shot", [0, 0, 5], velocity=[30, 0, 0])]})
    page.press("]f")
    page.wait_for_paint()  # The button appears with the next paint.
    page.find("#follow").click()
    start = page.pixels("selected")
    page.press(Keys.RIGHT * 20)
    assert page.pixels("selected").mean(0) == pytest.approx(start.mean(0), abs=2)
    page.press("c", Keys.RIGHT * 20)
    assert len(page.pixels("selected")) == 0


def test_fit_all_shows_a_body_that_starts_far_away(page):
    page.open(ROOT / "examples/cannonball.json", size=(900, 600))
    page.press("/", "ball", Keys.ENTER, "r")
    assert len(page.pixels("selected")) == 0
    page.find("#fit-all").click()
    assert min(len(page.pixels(tint)) for tint in ("selected", "resting")) > 5


@pytest.mark.parametrize("control", ["#report-fallen li button", "#loop", "#reset-view", "#speed [value='0.1']"])
def test_the_keys_still_work_after_a_click_on_a_control(page, control):
    page.open(faulty(), size=(900, 500))
    page.find("#speed [value='0.1']").click()
    page.find(control).click()
    frame = page.frame()
    page.press(Keys.RIGHT)
    assert (page.frame(), page.find("#speed").get_property("value")) == (frame + 1, "0.1")
    page.find(control).click()
    loops = page.find("#loop").is_selected()
    page.press(Keys.SPACE)
    assert (page.text("#play"), page.find("#loop").is_selected()) == ("Pause", loops)


def test_a_joint_is_drawn_until_it_breaks(page):
    rope = {"id": "rope", "type": "distance", "a": "ball", "anchor": [0, 0, 3], "break_force": 100}
    scene = drop(to=1) | {"joints": [rope], "weaken": [{"start": 0.5, "factor": 0, "bodies": ["ball"]}]}
    page.open(scene)
    page.press("v")
    line, weight = white_pixels(page), page.pixels("resting")
    assert np.ptp(line[:, 1]) > 100 > 5 * np.ptp(line[:, 0])
    assert weight[:, 1].min() < line[:, 1].max() < weight[:, 1].max()
    page.find("#joints").click()
    assert len(white_pixels(page)) < 30
    page.find("#joints").click()
    page.press(Keys.END)
    assert len(white_pixels(page)) < 30


def post_in_gltf(folder):
    gltf = Gltf()
    post = gltf.node("post", motion={"gravityFactor": 0}, collider=gltf.collider("box"))
    gltf.node("look", [0, 1, 0], post, mesh=gltf.mesh(CUBE_POINTS * [0.2, 3, 0.2]))
    return gltf.save(folder / "post.glb")


def post_in_usd(folder):
    look = usd_stages.mesh("look", at=(0, 0, 1), scale=(0.2, 0.2, 3))
    collider = usd_stages.cube("collider", 'uniform token purpose = "guide"', apis=[usd_stages.COLLIDER])
    post = usd_stages.prim("Xform", "post", look, collider, apis=[usd_stages.BODY])
    return usd_stages.save(folder / "post.usda", post)


@pytest.mark.parametrize("make", [post_in_gltf, post_in_usd])
def test_a_body_has_its_render_mesh_or_its_collision_shape(page, tmp_path, make):
    def height_over_width():
        width, height = np.ptp(page.pixels("selected"), axis=0)
        return height / width

    page.open(make(tmp_path))
    page.press("]v")
    assert height_over_width() > 5
    page.find("#shapes").click()
    assert height_over_width() < 1.5


def test_the_address_links_to_a_frame_a_body_and_a_view(page):
    scene = pair()
    scene["settings"]["first_frame"] = 101
    scene["bodies"][1]["id"] = "a&b=#c 木"
    page.open(scene)
    page.press(Keys.RIGHT * 7, "[", "ddww+")
    seen = np.asarray(page.picture(), float)
    address = wait_until(lambda: "camera" in page.driver.current_url and page.script("return location.hash"))
    assert address.startswith("#frame=108&body=a%26b%3D%23c+%E6%9C%A8&camera=")
    page.driver.get("about:blank")
    page.open(address=address, autoplay=True)
    assert (page.frame(), page.text("#selected-id"), page.text("#play")) == (108, "a&b=#c 木", "Play")
    assert abs(np.asarray(page.picture(), float) - seen).mean() < 0.2
    page.script("location.hash = 'frame=1e9&body=nobody&camera=1,NaN'")
    wait_until(lambda: page.frame() == 161)
    assert (page.text("#selection"), len(page.pixels("resting")) > 1000) == ("", True)


def test_a_link_that_follows_a_body_frames_it(page):
    page.open(ROOT / "examples/cannonball.json", address="#frame=3&body=cannonball&follow")
    assert len(page.pixels("selected")) > 1000


def test_touch_steps_a_frame_and_the_keyboard_pans(page):
    page.open(pair(), size=(390, 700))
    finger = ActionBuilder(page.driver, mouse=PointerInput("touch", "finger"), duration=0)
    for button in ("#step-on",) * 4 + ("#step-back",):
        finger.pointer_action.move_to(page.find(button)).pointer_down().pointer_up()
    finger.perform()
    assert page.frame() == 3
    before = [page.pixels(tint).mean(0) for tint in ("moving", "resting")]
    page.actions().key_down(Keys.SHIFT).send_keys("d").key_up(Keys.SHIFT).perform()
    shifts = np.subtract([page.pixels(tint).mean(0) for tint in ("moving", "resting")], before)
    assert (shifts[:, 0] < -10).all()
    assert abs(shifts[:, 1]).max() < 3


def test_long_ids_are_shown_whole(page):
    scene = faulty()
    name = "/World/set/" + "very_long_folder/" * 6 + "brick_"
    scene["bodies"] += [ball(f"{name}{i}", [9 + i, 0, 1]) for i in range(2)]
    page.open(scene, size=(900, 700))
    page.press("[")
    fits = """
        const range = document.createRange();
        range.selectNodeContents(arguments[0]);
        return range.getBoundingClientRect().right <= arguments[0].closest(".panel").getBoundingClientRect().right;"""
    for selector in ("#selected-id", "#report-fallen li:last-child bdi"):
        assert page.text(selector).startswith(name)
        assert page.script(fits, page.find(selector))


def test_on_a_phone_on_its_side_the_bodys_panel_leaves_the_findings_free(page):
    page.open(faulty(), size=(740, 360))
    page.press("]")
    page.find("#report summary").click()
    page.wait_for_paint()
    body, findings = (page.find(selector).rect for selector in ("#selection", "#findings"))
    assert body["x"] >= findings["x"] + findings["width"]
    assert is_on_top(page, page.find("#findings li button"))


def test_the_report_says_when_nothing_still_moves(page):
    settled = page.open(drop())["settled_frame"]
    page.find("#report summary").click()
    assert page.text("#findings").endswith(f"Nothing still moves from frame {settled} on.")
    page.open(drop(to=0.2), size=(900, 500))
    assert "Nothing still moves" not in page.find("#findings").get_property("textContent")


def test_bones_alone_have_no_energy_plot(page):
    bones = [{"id": "root"}, {"id": "tip", "parent": "root", "position": [1, 0, 0], "tip": [1, 0, 0]}]
    page.open({"settings": {"to": 1}, "rigs": [{"id": "tail", "gravity_scale": 1, "bones": bones}]})
    assert not page.find("#energy").is_displayed()
    assert not page.find("#energy-plot").is_displayed()
