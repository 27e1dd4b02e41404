"""The page of `-o x.html`: what it shows, and what its controls do."""

import json
import socket

import numpy as np
import pytest
from preview_scenes import box, faulty, pair
from selenium.webdriver import Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin

from deforming_scenes import swelling
from harness import Server, ball, drop, endless, overstretched_chain, run, wait_until
from preview_page import MARK_HUES, Page
from python_relay import change, relay_address

COUNT_DRAWS = """
    window.draws = 0;
    for (const name of ["drawArrays", "drawElements", "drawArraysInstanced", "drawElementsInstanced"]) {
        const draw = WebGL2RenderingContext.prototype[name];
        WebGL2RenderingContext.prototype[name] = function (...values) { draws++; draw.apply(this, values); };
    }"""
HOLD_CLOCK = """
    window.clock = 0;
    const request = requestAnimationFrame;
    window.requestAnimationFrame = (callback) => request(() => callback(clock));"""
SLOW_MACHINE = """
    window.pace = 500;
    let now = 0;
    performance.now = () => (now += pace);"""
TYPE_AND_PAN_AT_ONCE = """
    const send = (event) => document.getElementById("view").dispatchEvent(event);
    for (const key of arguments[0]) send(new KeyboardEvent("keydown", { key, bubbles: true }));
    for (const [type, clientX] of [["mousedown", 100], ["mousemove", 160], ["mouseup", 160]]) {
        send(new MouseEvent(type, { clientX, shiftKey: true, bubbles: true }));
    }"""


def prism(sides, size):
    angles = np.arange(sides) * 2 * np.pi / sides
    return (size * np.ravel([[np.cos(angle), np.sin(angle), z] for angle in angles for z in (-1, 1)])).tolist()


@pytest.mark.parametrize("up_axis", ["y", "z"])
def test_a_body_falls_down_the_screen_and_is_tinted_once_at_rest(page, up_axis):
    page.open(pair(up_axis))
    assert page.text("#legend").split("\n") == ["Moving", "At rest", "Passive", "Keyed", "Selected"]
    page.press(Keys.RIGHT * 3)
    high, lying = page.pixels("moving"), page.pixels("resting")
    assert min(len(high), len(lying)) > 1000
    page.press(Keys.RIGHT * 9)
    across, down = page.pixels("moving").mean(0) - high.mean(0)
    assert down > 50 > 4 * abs(across)
    page.press(Keys.END)
    assert len(page.pixels("moving")) == 0
    assert len(page.pixels("resting")) > 1.7 * len(lying)


def test_playback_follows_the_clock(page):
    def frame_at(seconds):
        page.wait_for_paint()
        page.script("clock = arguments[0]", 1000 * seconds)
        return page.frame()

    page.open(drop(fps=24), autoplay=True, prelude=HOLD_CLOCK)
    assert [frame_at(0.02), frame_at(0.05), frame_at(0.51)] == [0, 1, 12]
    page.find("#play").click()
    assert (frame_at(10), page.text("#play")) == (12, "Play")
    page.find("#speed [value='0.5']").click()
    page.find("#play").send_keys(Keys.SPACE)
    assert (frame_at(11), page.text("#play")) == (24, "Pause")
    assert (frame_at(20), page.text("#play")) == (48, "Play")
    page.find("#loop").click()
    page.find("#view").send_keys(Keys.SPACE)
    assert [frame_at(21), frame_at(25)] == [12, 60 - 49]


def test_it_plays_to_the_end_by_itself_and_then_draws_nothing(page):
    page.open(drop(to=0.5), autoplay=True, prelude=COUNT_DRAWS)
    wait_until(lambda: page.frame() == 15)
    page.wait_for_paint()
    draws = page.script("return draws")
    assert page.text("#play") == "Play"
    assert page.script("return draws") == draws > 0


def test_scrubbing_stepping_and_the_settled_mark(page):
    summary = page.open(drop(first_frame=1001))
    first, settled = 1001, summary["settled_frame"]
    assert first < settled < first + 60
    page.press(Keys.LEFT, Keys.RIGHT, Keys.RIGHT)
    page.actions().key_down(Keys.SHIFT).send_keys(Keys.RIGHT).key_up(Keys.SHIFT).perform()
    assert page.frame() == first + 12

    scrub = page.find("#scrub")
    scrub.click()
    assert page.frame() == first + 30
    drag = page.actions().click_and_hold(scrub).move_by_offset(scrub.size["width"] // 2, 0).release()
    drag.send_keys(Keys.LEFT).perform()
    assert page.frame() == first + 59

    assert page.text("#marks") == f"Settled at frame {settled}"
    page.point_at(page.find(".mark").rect["x"] + 1, scrub.rect["y"] + 15).click().perform()
    assert page.frame() == settled
    page.press(Keys.HOME)
    page.find(".mark button").click()
    assert page.frame() == settled
    assert len(page.pixels("moving")) == 0


def test_a_fetched_range_keeps_its_frame_numbers(page, server):
    def fetch(job, frames, *flags):
        done = server.cli("fetch", job, "-o", page.path, "--frames", frames, *flags)
        assert done.returncode == 0, done.stderr
        page.open()
        return done.stdout

    settled = json.loads(fetch(server.submit(drop()), "5:9", "--json"))["settled_frame"]
    assert page.text("#frame") == "Frame 5 / 9"
    assert page.text("#marks") == f"Settled at frame {settled}, outside this range"
    fetch(server.submit(endless()), "0:0")
    assert page.text("#marks") == "Bake not finished"
    assert page.text("#report") == page.text("#energy") == ""


def test_the_bodies_of_the_report_are_marked_from_their_frame_on(page):
    def marks():
        picture = page.picture()
        return {tint for tint in MARK_HUES if len(page.pixels(tint, picture)) > 50}

    fall = page.open(faulty())["report"]["fallen"][0]["frame"]
    assert page.text("#legend").split("\n")[5:] == ["Fell out", "Gained energy", "Overlap", "Broken joint"]
    assert marks() == {"overlap"}
    page.press(Keys.RIGHT * (fall - 100))
    assert marks() == {"fallen", "energy", "broken"}
    page.find("#mark-findings").click()
    assert marks() == set()


def test_the_timeline_plots_the_energy_and_the_findings(page):
    report = page.open(faulty())["report"]
    findings = [report["fallen"], report["energy_gains"], [report["deepest_overlap"]], report["breaks"]]
    shares = [(entries[0]["frame"] - 100) / 60 for entries in [*findings, report["moving"]]]
    assert page.extent_on_timeline("#ticks path").mean(1) == pytest.approx(shares, abs=0.01)
    assert page.text("#energy-value") == "0 J"
    page.actions().move_to_element(page.find("#energy-plot")).click().perform()
    assert page.frame() == 130
    assert page.text("#energy-value") == f"{report['kinetic_energy'][30]:.3g} J"
    height = page.script("return document.querySelector('#energy-plot .line').getBBox().height")
    assert height == pytest.approx(1)


def test_a_finding_leads_to_its_frame_and_body(page):
    scene = faulty()
    scene["bodies"][1]["position"] = [0, 0, -0.8]  # Under the slab, which hides it.
    fall = page.open(scene, size=(900, 500))["report"]["fallen"][0]["frame"]
    page.press(Keys.END)
    page.find("#report-fallen li button").send_keys(Keys.ENTER)
    assert page.frame() == fall
    assert (page.text("#selected-id"), page.text("#selected-findings")) == ("<b>stray", "Fell out of the world")
    assert len(page.pixels("selected")) > 1000
    assert "<b>stray" in page.text("#report-fallen")

    assert page.text("#report-broken").count("nail") == 4
    page.find("#report-broken .more").click()
    assert page.text("#report-broken").count("nail") == 6
    page.press(Keys.ENTER)
    assert page.text("#selected-id") == "sign"


def test_joints_that_were_forced_open_are_listed_and_marked(page: Page) -> None:
    summary = page.open(overstretched_chain("<b>link"), size=(900, 500))
    first = summary["report"]["joint_conflicts"][0]
    assert page.text("#report-conflict h2") == "Joints forced open (11)"
    row = page.text("#report-conflict li")
    assert row.startswith(f"{first['joint']}: {first['a']} from ")
    assert row.endswith(f"{1000 * first['gap']:.3g} mm · frame {first['frame']}")
    page.find("#warnings summary").click()
    assert page.text("#warnings li") == summary["warnings"][0]
    assert len(page.pixels("conflict")) == 0
    page.press(Keys.END)
    assert len(page.pixels("conflict")) > 500


def test_marks_are_listed_and_a_missed_one_is_marked(page: Page) -> None:
    scene = drop(to=1)
    scene["bodies"].append(ball("weak", [1, 0, 0.25]))
    scene["targets"] = [
        {"body": "ball", "time": 0.5, "position": [0, 1, 1]},
        {"body": "weak", "time": 0.5, "position": [1, 0, 2.25], "max_acceleration": 1},
    ]
    page.open(scene, size=(900, 500))
    assert page.text("#report summary").startswith("Report: ")
    assert page.text("#report-missed li").split("\n") == ["weak", "miss 2 m, push 1 m/s² · frame 15"]
    assert page.text("#report-marks li").startswith("ball\nmiss ")
    assert len(page.pixels("missed")) == 0
    page.find("#report-missed li button").click()
    page.press(Keys.ESCAPE)
    assert (page.frame(), len(page.pixels("missed")) > 500) == (15, True)


def test_each_sample_plays_at_its_own_time_and_shows_the_retimed_one(page: Page) -> None:
    scene = drop(fps=10, samples=4, first_frame=101, retime=[{"frame": 111, "time": 0.2}, {"frame": 121, "time": 2}])
    summary = page.open(scene, autoplay=True, prelude=HOLD_CLOCK)
    page.press("]")
    page.script("clock = 530")
    assert page.text("#frame") == "Frame 106.25 / 121"
    for key, frame in ((".", 5.5), (Keys.LEFT, 4.5), (",", 4.25)):
        page.press(key)
        assert page.text("#frame") == f"Frame {101 + frame:.2f} / 121"
        facts = page.text("#selected-facts")
        assert float(facts.split(", ")[-1][:-1]) == pytest.approx(1 - 9.80665 / 2 * (frame / 50) ** 2, abs=2e-4)
        assert "moving" in facts
    page.find("#marks button").click()
    assert page.text("#frame") == f"Frame {summary['settled_frame']}.00 / 121"
    assert "at rest" in page.text("#selected-facts")


def test_pass_throughs_and_the_reasons_for_unrest_are_listed(page: Page, server: Server) -> None:
    movers = [{"body": "ball", "frame": 60, "point_speed": speed, "rest_speed": 0.0025} for speed in (0.0041, 0.001)]
    edit = change(-1, "summary", report={"pass_throughs": [{"a": "ball", "frame": 7}], "moving": movers})
    with relay_address(server, edit) as address:
        assert run("bake", "-", "-o", page.path, "--server", address, input=json.dumps(drop())).returncode == 0
    page.open(size=(900, 500))
    assert page.text("#report-passed li").split("\n") == ["ball through the ground", "frame 7"]
    assert page.text("#report-moving ul").split("\n")[1::2] == [
        "4.1 mm/s, at rest under 2.5 mm/s · frame 60",
        "slow, but not in balance · frame 60",
    ]
    assert len(page.pixels("passed")) == 0
    page.press(Keys.RIGHT * 7)
    assert len(page.pixels("passed")) > 500


def test_a_mesh_is_shown_deforming(page: Page) -> None:
    scene = swelling()
    del scene["bodies"][0]["shape"]["compound"]["parts"][1]
    page.open(scene)
    page.press("---")
    widths = []
    for _ in range(5):
        widths.append(np.ptp(page.pixels("keyed")[:, 0]))
        page.press(Keys.RIGHT * 5)
    assert np.divide(widths, widths[0]) == pytest.approx([1, 1, 2, 2, 0.5], rel=0.1)
    page.press(Keys.HOME, Keys.RIGHT * 8, "]")
    assert "moving" in page.text("#selected-facts")
    page.press(Keys.RIGHT * 5)
    assert "at rest" in page.text("#selected-facts")


def test_a_range_keeps_the_report_of_the_whole_bake(page, server):
    done = server.cli("fetch", server.submit(faulty()), "-o", page.path, "--frames", "150:155", "--json")
    assert done.returncode == 0, done.stderr
    page.open()
    assert page.text("#energy-value") == f"{json.loads(done.stdout)['report']['kinetic_energy'][50]:.3g} J"
    assert len(page.extent_on_timeline("#ticks path")) == 0
    assert len(page.pixels("broken")) > 500  # The fallen body is far below, and out of the view.
    page.find("#report summary").click()
    assert "frame 100, outside this range" in page.text("#report-overlap")
    page.find("#report-moving li button").click()
    assert (page.frame(), page.text("#selected-id"), page.text("#findings")) == (155, "<b>stray", "")


def test_orbit_pan_zoom_and_reset(page):
    page.open(pair())
    page.press(Keys.RIGHT * 3)
    home = page.pixels("moving")

    def after(actions):
        actions.perform()
        pixels = page.pixels("moving")
        page.find("#reset-view").click()
        return pixels

    half_turn = page.find("#view").size["height"] // 2
    assert home[:, 0].mean() > 340
    assert (
        after(page.point_at(*home.mean(0)).click_and_hold().move_by_offset(-half_turn, 0).release())[:, 0].mean() < 300
    )
    assert page.text("#selection") == ""
    assert after(page.actions().send_keys("d" * 24))[:, 0].mean() < 300
    panned = after(page.point_at(100, 200).key_down(Keys.SHIFT).click_and_hold().move_by_offset(60, 0).release())
    page.actions().key_up(Keys.SHIFT).perform()
    assert 50 < (panned.mean(0) - home.mean(0))[0] < 90
    wheel = page.actions().scroll_from_origin(ScrollOrigin.from_viewport(100, 200), 0, 100)
    assert 0 < len(after(wheel)) < 0.9 * len(home)
    assert np.array_equal(page.pixels("moving"), home)


def test_a_pan_uses_an_orbit_that_has_not_been_drawn_yet(page):
    page.open(pair())
    page.press(Keys.RIGHT * 3)
    home, half_turn = page.pixels("moving").mean(0), "d" * 24
    for drawn, not_drawn in [(half_turn, "r"), ("r" + half_turn, half_turn)]:
        page.press(drawn)
        page.wait_for_paint()
        page.script(TYPE_AND_PAN_AT_ONCE, not_drawn)
        assert page.pixels("moving").mean(0) - home == pytest.approx([70, 0], abs=10)


def test_a_click_names_and_highlights_a_body(page):
    scene = pair()
    for body in scene["bodies"]:
        body["position"][0] += 1e6
    page.open(scene)
    page.press(Keys.RIGHT * 3)
    falling = page.pixels("moving")
    page.click_on("moving")
    assert page.text("#selected-id") == "falling"
    assert page.pixels("selected").mean(0) == pytest.approx(falling.mean(0), abs=2)
    page.click_on("resting")
    assert page.text("#selection") == "lying\nactive · at rest · (1000000, 0, 0.25)\nFollow"
    page.point_at(600, 200).click().perform()
    assert (page.text("#selection"), len(page.pixels("selected"))) == ("", 0)


def test_ids_and_warnings_stay_text(page):
    ids = ["</script>", "=cmd()", 'a"b,c', "木箱", "<!--<script>", "<img src=x onerror=console.log(1)>", "&lt;  \\"]
    bodies = [ball(name, [i, 0, 0.2]) for i, name in enumerate(ids)]
    summary = page.open({"settings": {"to": 0.1}, "bodies": bodies}, size=(900, 600))
    for name in ids:
        page.press("]")
        assert page.text("#selected-id") == name
    x, y = page.pixels("selected").mean(0)
    page.press(Keys.ESCAPE)
    assert page.text("#selection") == ""
    page.point_at(x, y).click().perform()
    assert page.text("#selected-id") == ids[-1]

    page.find("#warnings summary").click()
    assert "</script>" in page.text("#warnings")
    shown = page.script("return [...document.querySelectorAll('#warnings li')].map((item) => item.textContent)")
    assert shown == summary["warnings"]


def test_the_policy_forbids_the_network_and_the_licence_is_kept(page):
    page.open(drop())
    with socket.create_server(("127.0.0.1", 0)) as listener:
        attempt = "onsecuritypolicyviolation = (e) => arguments[1](e.effectiveDirective); fetch(arguments[0])"
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        assert page.driver.execute_async_script(attempt, url) == "connect-src"
    assert any("Content Security Policy" in message for message in page.console_messages())
    assert "three.js authors" in page.path.read_text()


def test_mirrored_and_sheared_bodies_are_lit_as_the_same_solid_would_be(page):
    def picture(shape, linear):
        matrix = np.eye(4)
        matrix[:3, :3] = linear
        body = {"id": "solid", "shape": shape, "matrix": matrix.T.ravel().tolist()}
        page.open({"settings": {"to": 0, "ground": {"enabled": False}}, "bodies": [body]})
        return np.asarray(page.picture(), float)

    cylinder = {"cylinder": {"radius": 1, "half_height": 1}}
    shear = np.array([[1, 0, 0.8], [0, 1, 0], [0, 0, 1]])
    plain, sheared = picture(cylinder, np.eye(3)), picture(cylinder, shear)
    assert abs(sheared - plain).mean() > 5
    assert abs(picture(cylinder, np.diag([-1, 1, 1])) - plain).mean() < 0.3
    assert abs(picture(cylinder, shear @ np.diag([1, 1, -1])) - sheared).mean() < 0.3
    # A smooth cylinder is lit like a prism with many flat faces.
    assert abs(picture({"hull": {"points": prism(128, 1)}}, shear) - sheared).mean() < 0.6


@pytest.mark.parametrize("unit", [0.001, 10_000])
def test_any_scale_fills_the_view(page, unit):
    page.open(pair(unit=unit))
    page.press("]")
    assert 1000 < len(page.pixels("selected")) < 20_000


def test_a_huge_floor_and_an_endless_fall_do_not_spoil_the_view(page):
    floor = box("floor", [5000, 5000, 0.1], [0, 0, -0.1], kind="passive")
    bodies = [ball("lost", [0, 0, -0.5]), ball("kept", [0, 0, 0.25]), floor]
    page.open({"settings": {"to": 20, "ground": {"enabled": False}}, "bodies": bodies})
    page.press(Keys.END)
    assert page.text("#marks") == "Not settled"
    assert len(page.pixels("resting")) > 500
    assert len(page.pixels("moving")) == 0
    page.press("]f")
    assert len(page.pixels("selected")) > 500


def test_a_keyed_body_stands_out_from_the_scenery(page):
    keys = [{"time": time, "position": [0, 0, 1 + time]} for time in (0, 1)]
    lift = {"id": "lift", "kind": "passive", "shape": {"sphere": {"radius": 0.5}}, "keys": keys}
    page.open({"settings": {"to": 1}, "bodies": [box("table", [1, 1, 0.2], [0, 0, 0.2], kind="passive"), lift]})
    keyed = page.pixels("keyed")
    page.click_on("keyed")
    assert page.text("#selected-id") == "lift"
    assert len(page.pixels("selected")) == pytest.approx(len(keyed), rel=0.05)


def test_a_wall_that_hides_the_action_is_see_through(page):
    walls = [box(f"wall{y}", [1, 0.05, 1], [0, y, 1], kind="passive") for y in (-0.4, 0.4)]
    page.open({"settings": {"to": 2}, "bodies": [ball("ball", [0, 0, 0.25]), *walls]})
    page.press("]")
    x, y = page.pixels("selected").mean(0)
    page.press(Keys.ESCAPE)
    page.point_at(x, y).click().perform()
    assert page.text("#selected-id") == "ball"
    page.find("#see-through").click()
    page.point_at(x, y).click().perform()
    assert page.text("#selected-id") == "wall-0.4"


@pytest.mark.parametrize("distinct", [False, True])
def test_5000_bodies_take_a_few_draw_calls(page, distinct):
    hulls = np.random.default_rng(1).uniform(-0.4, 0.4, (5000, 8 * 3)).tolist() if distinct else [prism(11, 0.3)] * 5000
    bodies = [ball(f"b{i}", [i % 100, i // 100, 2], shape={"hull": {"points": hull}}) for i, hull in enumerate(hulls)]
    page.open({"settings": {"to": 0.1, "substeps": 1}, "bodies": bodies}, prelude=COUNT_DRAWS)
    page.script("draws = 0")
    page.press(Keys.END)
    assert len(page.pixels("moving")) > 3000
    assert 0 < page.script("return draws") <= 4
    page.press("[f")
    x, y = np.median(page.pixels("selected"), axis=0)
    page.point_at(x, y).click().perform()
    assert page.text("#selected-id") == "b4999"


def test_a_slow_machine_lowers_the_resolution_only_while_the_picture_moves(page):
    def pixels_across():
        page.wait_for_paint()
        return page.find("#view").get_property("width")

    page.open(pair(), size=(400, 400), prelude=HOLD_CLOCK + SLOW_MACHINE)
    still = page.picture()
    page.press(Keys.SPACE)
    wait_until(lambda: pixels_across() == 100)
    assert len(page.pixels("moving")) > 100
    page.press(Keys.SPACE)
    assert page.picture() == still

    page.point_at(200, 180).click_and_hold().move_by_offset(20, 0).perform()
    assert pixels_across() == 100
    page.actions().release().perform()
    assert pixels_across() == 400

    page.script("pace = 1")
    page.press(Keys.SPACE)
    wait_until(lambda: pixels_across() > 100)


def test_no_bodies_and_one_frame(page):
    page.open({"settings": {"to": 0}}, autoplay=True)
    page.press("]f", Keys.SPACE, Keys.RIGHT)
    page.find("#view").click()
    assert page.text("#message") == "This bake has no bodies."
    assert (page.text("#frame"), page.find("#play").is_enabled()) == ("Frame 0 / 0", False)


def test_without_webgl_it_says_so(page):
    page.open(drop(), prelude="HTMLCanvasElement.prototype.getContext = () => null")
    assert "needs WebGL 2" in page.text("#message")
    assert "1 body" in page.text("#facts")


def test_the_picture_comes_back_after_webgl_is_lost(page):
    page.open(pair())
    before = page.picture()
    page.script("loser = view.getContext('webgl2').getExtension('WEBGL_lose_context'); loser.loseContext()")
    wait_until(lambda: "stopped WebGL" in page.text("#message"))
    page.script("loser.restoreContext()")
    wait_until(lambda: page.text("#message") == "")
    assert page.picture() == before
    assert all("context" in message.lower() for message in page.console_messages())


def test_a_narrow_window_keeps_every_control_named_and_in_reach(page):
    page.open(pair())
    page.resize(320, 480)
    page.press(Keys.END)
    assert 0 < page.pixels("resting")[:, 0].min() < page.pixels("resting")[:, 0].max() < 319
    reached = set()
    for _ in range(13):
        page.press(Keys.TAB)
        control = page.driver.switch_to.active_element
        place = control.rect
        assert 0 <= place["x"] <= 320 - place["width"]
        assert 0 <= place["y"] <= 480 - place["height"] + 1
        reached.add(control.accessible_name.strip())
    assert reached > {"Report: clean", "Help", "Play", "Frame", "Next frame", "Speed", "Fit all", "Reset view"}
