"""The replay in real Chromium."""

import re

import pytest

from teachgrad.debugger.export import page as replay_page
from tests.debugger.chromium import launched, step_of, violations

pytestmark = pytest.mark.slow
SILENT_HOOK = """
net = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.Tanh())
spare = torch.nn.Linear(2, 2)
spare.register_forward_hook(lambda module, args, output: print("a very long line, " * 20))
for _ in range(3):
    net.zero_grad()
    loss = net(torch.ones(2)).sum()
    loss.backward()
print("done")
"""


@pytest.fixture(scope="module")
def browser():
    with launched() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Opens a file. Any error, dialog or request for another file fails the test."""
    page, trouble, requests = browser.new_page(offline=True, has_touch=True), [], set()
    page.on("pageerror", trouble.append)
    page.on("console", trouble.append)
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: requests.add(request.url))

    def visit(path, fragment=""):
        page.goto(path.as_uri() + fragment)
        for frame in page.main_frame.child_frames or [page.main_frame]:
            frame.wait_for_selector("#timeline .now", state="attached")
        return page

    yield visit
    page.close()
    assert (trouble, len(requests)) == ([], 1)


@pytest.fixture
def silent(trace_of, tmp_path):
    trace = trace_of(SILENT_HOOK)
    trace.export(tmp_path / "silent.html")
    return trace, tmp_path / "silent.html"


def steps_with(trace, words):
    return [int(line.split()[0]) for line in str(trace).splitlines()[1:] if words in line]


def test_keys_buttons_slider_and_rows_all_move_the_step(example, visit, tmp_path):
    trace = example("retains_grad_last")
    trace.export(tmp_path / "a.html")
    page, last = visit(tmp_path / "a.html"), trace.replay.totals()[0]
    for key, step in ("ArrowLeft", 1), ("ArrowRight", 2), ("End", last), ("l", last), ("Home", 1):
        page.keyboard.press(key)
        assert step_of(page) == step
    page.click("#hook")
    assert page.inner_text("#position") == f"pass 1 · step {trace.firings[0].step} of {last}"
    assert "def double(grad)" in page.inner_text("#source .now")
    assert re.search("hidden.*grad.*MulBackward0", page.text_content("#graph .running"))
    assert "returns 2*" in " ".join(page.inner_text("#values").split())
    assert "retains-grad-last" in page.inner_text("#why")
    page.fill("#slider", "2")
    assert page.locator("#graph .box").count() == 2
    page.keyboard.press("ArrowRight")  # the slider has the focus, and must not move twice
    assert step_of(page) == 3
    page.click("#timeline [data-step='6']")
    assert step_of(page) == 6


def test_it_opens_at_a_step_and_plays_to_the_end(example, visit, tmp_path):
    trace = example("hook_order")
    last = trace.replay.totals()[0]
    trace.export(tmp_path / "a.html", step=last - 1)
    page = visit(tmp_path / "a.html")
    page.click("#back")
    page.keyboard.press("Space")  # it must not press that button again
    assert (step_of(page), page.inner_text("#play")) == (last - 1, "pause")
    page.wait_for_selector("#play:text-is('play')")


def test_names_and_output_stay_text(hostile, visit, tmp_path):
    hostile.export(tmp_path / "a.html")
    page, seen = visit(tmp_path / "a.html"), ""
    for _ in range(hostile.replay.totals()[0]):
        assert page.locator("#injected, img").count() == 0
        seen += page.text_content("main")
        page.keyboard.press("ArrowRight")
    assert "<script>alert(1)</script>" in seen and '</script><i id="injected">' in seen
    assert '<b id="injected">bold</b> $title ${film}' in seen
    assert page.title() == "script.py · teachgrad"


def test_replays_on_one_page_do_not_interfere(example, hostile, visit, tmp_path):
    displays = [trace._repr_html_() for trace in (example("hook_order"), hostile)]
    (tmp_path / "a.html").write_text(
        f"<meta charset=utf-8>{displays[0]}{''.join(displays)}", "utf-8"
    )
    page = visit(tmp_path / "a.html")
    frames = page.main_frame.child_frames
    frames[1].click("#on")
    page.keyboard.press("ArrowRight")
    frames[2].click("#on")
    assert [step_of(frame) for frame in frames] == [1, 3, 2]
    assert page.locator("#injected, img, script").count() == 0


def test_the_address_follows_the_step(example, visit, tmp_path):
    example("hook_order").export(tmp_path / "a.html")
    page = visit(tmp_path / "a.html", "#step=3")
    page.keyboard.press("ArrowRight")
    page.click("#timeline [data-step='10']")
    page.wait_for_url("**#step=10")
    for move, step in (page.reload, 10), (page.go_back, 4), (page.go_forward, 10):
        move()
        page.wait_for_selector(f"#timeline .now[data-step='{step}']")
    for wrong in "nonsense", "-4":
        visit(tmp_path / "a.html", f"#step={wrong}")
        page.wait_for_selector("#timeline .now[data-step='1']")


def test_a_finding_is_announced_and_leads_to_its_step(silent, visit):
    trace, path = silent
    page, (finding,) = visit(path), trace.why()
    assert "never fired" in page.inner_text("#notice")
    page.click("#open-findings")
    page.click("#findings button[data-step]")
    assert step_of(page) == finding.step and "never fired" in page.inner_text("#why")
    assert finding.places[0].text in page.inner_text("#source .guilty")


def test_a_crash_beyond_the_page_is_told(trace_of, visit, tmp_path, monkeypatch):
    monkeypatch.setattr(replay_page, "MAX_STEPS", 10)
    trace_of(SILENT_HOOK + "raise ValueError('first\\nsecond')").export(tmp_path / "a.html")
    page = visit(tmp_path / "a.html")
    assert "ended in ValueError at line 11" in page.inner_text("#notice")
    page.keyboard.press("w")
    assert page.locator("#findings pre").all_inner_texts()[-2:] == ["first", "second"]
    page.locator("#findings button[data-step]").last.click()
    assert step_of(page) == 1 and "is not in this page" in page.inner_text("#message")


def test_search_modules_boxes_and_the_chart_go_to_the_nearest(silent, visit):
    trace, path = silent
    page, passes = visit(path), steps_with(trace, ": loss.backward()")
    page.keyboard.press("/")
    page.keyboard.type("LOSS.backward")  # with letters that are keys too
    for step in [*passes, passes[0]]:
        page.keyboard.press("Enter")
        assert (step_of(page), page.inner_text("#matches")) == (step, "3 found")
    page.fill("#slider", str(passes[2] - 1))
    page.click("#graph .box:has-text('net.0.weight')")
    assert passes[2] < step_of(page) == steps_with(trace, "AccumulateGrad net.0.weight")[2]
    page.click("#tab-modules")
    page.click("#modules [data-step]:has-text('Tanh')")
    assert step_of(page) == steps_with(trace, "net.1()")[2]
    assert page.inner_text("#module") == "net.1 (Tanh)"
    page.click("#tab-run")
    plot = page.locator("#run .body > div:has-text('weight') .value + span").first
    plot.click(position={"x": 3, "y": 5})
    assert step_of(page) == passes[0]


def test_the_graph_zooms_pans_and_fits_and_a_pane_is_enlarged(example, visit, tmp_path):
    example("train_mlp").export(tmp_path / "a.html", step=60)
    page = visit(tmp_path / "a.html")
    body, svg = page.locator("#graph .body"), page.locator("#graph svg")
    before = svg.bounding_box()
    for _ in range(4):
        page.click("#zoom-in")
    zoomed, pane = svg.bounding_box(), body.bounding_box()
    assert zoomed["width"] > 2 * before["width"]
    page.mouse.move(pane["x"] + 100, pane["y"] + 100)
    page.mouse.down()
    page.mouse.move(pane["x"] + 140, pane["y"] + 130, steps=4)
    page.mouse.up()
    assert svg.bounding_box()["x"] == pytest.approx(zoomed["x"] + 40, abs=1)
    assert step_of(page) == 60
    page.click("#fit")
    assert body.evaluate("e => e.scrollWidth <= e.clientWidth && e.scrollHeight <= e.clientHeight")
    page.click("#enlarge-graph")
    assert body.bounding_box()["width"] > 2 * pane["width"] and page.is_hidden("#why")
    page.keyboard.press("Escape")
    assert page.is_visible("#why")


def test_rows_and_boxes_are_reached_by_keyboard_alone(silent, visit):
    page = visit(silent[1], "#step=20")

    def tab_to(pane):
        for _ in range(40):
            page.keyboard.press("Tab")
            if page.locator(f"#{pane} .body:focus").count():
                return
        pytest.fail(f"Tab does not reach {pane}")

    tab_to("source")
    page.keyboard.press("ArrowRight")
    assert page.evaluate("document.activeElement.scrollLeft") > 0 and step_of(page) == 20
    tab_to("timeline")
    for key in "ArrowDown", "ArrowDown", "Enter":
        page.keyboard.press(key)
    assert step_of(page) == 21
    tab_to("graph")
    boxes, reached = page.locator("#graph .box").all_text_contents(), set()
    for key in ["ArrowUp"] * len(boxes) + ["ArrowDown"] * len(boxes):
        page.keyboard.press(key)
        reached.add(page.text_content(":focus"))
    assert reached == set(boxes)
    wanted = int(page.get_attribute(":focus", "data-step"))
    page.keyboard.press("Enter")
    assert step_of(page) == wanted != 21


@pytest.mark.parametrize("size", [(360, 520), (390, 720), (740, 340), (930, 450), (1366, 768)])
def test_at_any_size_nothing_is_covered_and_every_pane_is_a_touch_away(size, silent, visit):
    page = visit(silent[1], "#step=22")
    page.set_viewport_size({"width": size[0], "height": size[1]})
    page.wait_for_function("() => !document.querySelector('#why').hidden")
    page.tap("#pass")
    page.tap("#on")
    assert page.evaluate("document.body.scrollHeight <= innerHeight")
    assert page.evaluate("document.body.scrollWidth <= innerWidth")
    explanation, pane = (page.locator(each).first.bounding_box() for each in ("#why p", "#why"))
    assert explanation["y"] + explanation["height"] <= pane["y"] + pane["height"] <= size[1]
    for name in "source", "timeline", "graph", "order", "values", "findings", "run", "modules":
        if page.is_hidden(f"#{name}"):
            page.tap(f"#tab-{name}")
        assert page.locator(f"#{name} .body").bounding_box()["height"] >= 80, name


@pytest.mark.parametrize(("scheme", "size"), [("light", (1366, 768)), ("dark", (390, 720))])
def test_axe_finds_nothing(scheme, size, example, visit, tmp_path):
    trace = example("double_backward")
    trace.export(tmp_path / "a.html", step=trace.why()[0].step)
    page = visit(tmp_path / "a.html")
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": size[0], "height": size[1]})
    for pane in "timeline", "graph", "findings", "run", "help":
        if page.is_hidden(f"#{pane}"):
            page.click(f"#tab-{pane}")
        assert violations(page) == [], pane


def test_a_viewer_that_strips_frames_shows_the_timeline_and_the_finding(silent, browser):
    display, page = silent[0]._repr_html_(), browser.new_page(offline=True)
    page.set_content(display)
    assert page.inner_text("body").strip() == ""
    page.set_content(re.sub("<iframe.*</iframe>", "", display, flags=re.DOTALL))
    assert "never fired" in page.inner_text("body") and "pass 3" in page.inner_text("body")
    page.close()
