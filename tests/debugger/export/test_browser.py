"""The replay in real Chromium, which is found on the PATH."""

import shutil

import pytest

pytestmark = pytest.mark.slow
NAMES = "chromium", "chromium-browser", "google-chrome"
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := next(filter(None, map(shutil.which, NAMES)), None)):
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture
def visit(browser):
    """Opens a file. Any error, dialog or request for another file fails the test."""
    page, trouble, requests = browser.new_page(offline=True), [], []
    page.on("pageerror", trouble.append)
    page.on("console", trouble.append)
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("request", requests.append)

    def visit(path):
        page.goto(path.as_uri())
        for frame in page.main_frame.child_frames or [page.main_frame]:
            frame.wait_for_selector("#timeline .now")
        return page

    yield visit
    page.close()
    assert (trouble, len(requests)) == ([], 1)


def step_of(page):
    return int(page.input_value("#slider"))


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
    assert "hidden MulBackward0" in page.text_content("#graph .running")
    assert "returns 2*" in " ".join(page.inner_text("#values").split())
    assert "retains-grad-last" in page.inner_text("#why")
    page.fill("#slider", "2")
    assert page.locator("#graph .box").count() == 2
    page.keyboard.press("ArrowRight")  # the slider has the focus, and must not move twice
    assert step_of(page) == 3
    page.click("#timeline [data-step='6']")
    page.click("#graph .box:has-text('hidden')")
    assert step_of(page) == 2


def test_it_opens_at_a_step_and_plays_to_the_end(example, visit, tmp_path):
    trace = example("hook_order")
    last = trace.replay.totals()[0]
    trace.export(tmp_path / "a.html", step=last - 1)
    page = visit(tmp_path / "a.html")
    page.keyboard.press("Space")
    assert (step_of(page), page.inner_text("#play")) == (last, "pause")
    page.wait_for_selector("#play:text-is('play')")


def test_names_and_output_stay_text(hostile, visit, tmp_path):
    hostile.export(tmp_path / "a.html")
    page, seen = visit(tmp_path / "a.html"), ""
    for _ in range(hostile.replay.totals()[0]):
        assert page.locator("#injected, img").count() == 0
        seen += page.inner_text("main")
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
