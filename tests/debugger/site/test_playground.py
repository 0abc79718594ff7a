"""The real site in real Chromium. Building it needs npm's and pip's registries, or the cache."""

import gzip
import re
import subprocess
import sys
import threading
from urllib.parse import urlsplit

import pytest

from teachgrad.debugger.cli import main
from teachgrad.debugger.gallery import examples
from teachgrad.debugger.site.server import server_for
from tests.debugger.chromium import launched, step_of, violations

pytestmark = pytest.mark.slow
PATIENCE = 240_000  # milliseconds: Python loads slowly on a busy machine
SCRIPT = """import torch
x = torch.tensor(2.0, requires_grad=True)
unused = x * 5
unused.register_hook(print)
x.register_hook(lambda grad: grad * 10)
(x * 3).backward()
print("<b>é</b>", x.grad.item(), torch.ones(2).argmax().dtype)"""

IN_A_CELL = """
with torch.record() as trace:
    (torch.ones(1, requires_grad=True) * 2).backward()
trace"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Served below the root, as GitHub Pages serves a project's site."""
    root = tmp_path_factory.mktemp("served")
    with launched() as browser:
        assert main(["site", str(root / "project")]) == 0
        with server_for(root, 0) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            yield browser, f"http://127.0.0.1:{server.server_port}/project/", root / "project"
            server.shutdown()


class Playground:
    def __init__(self, site, **device):
        browser, self.address, self.folder = site
        self.page = page = browser.new_context(**device).new_page()
        self.errors, self.requests = [], set()
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", self.errors.append)
        page.context.on("request", lambda request: self.requests.add(request.url))

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.page.context.close()
        assert self.errors == []
        hosts = {urlsplit(each).hostname for each in self.requests if each.startswith("http")}
        assert hosts == {"127.0.0.1"}

    @property
    def replay(self):
        frame = self.page.wait_for_selector("iframe").content_frame()
        frame.wait_for_selector("#timeline .now", state="attached")
        return frame

    def says(self, words):
        self.page.wait_for_selector(f"#status:has-text({words!r})")

    def write(self, code):
        if self.page.is_hidden("#editor"):
            self.page.click("#show-code")
        self.page.click(".cm-content")
        self.page.keyboard.press("ControlOrMeta+a")
        self.page.keyboard.insert_text(code[:-3])
        self.page.keyboard.type(code[-3:])

    def run(self, code, words):
        self.write(code)
        self.page.click("#run")
        self.says(words)


def from_typing_to_reopening_the_link(playground):
    page = playground.page
    page.goto(playground.address)
    assert examples()[0].name in playground.replay.inner_text("h1")
    playground.run(SCRIPT, "program.py has")
    replay = playground.replay
    replay.click("#hook")
    step = step_of(replay)
    assert "gets 3 and returns 30" in replay.inner_text("#why")
    assert "<b>é</b> 30.0 torch.int64" in replay.text_content("#output")
    replay.click("#open-findings")
    assert "never fired" in replay.inner_text("#findings")
    assert violations(page) + violations(replay) == []
    page.wait_for_url(re.compile(f"#code=.*&step={step}$"))

    page.reload()
    playground.says("has not been run")
    page.wait_for_selector("#loading", state="hidden")
    assert page.locator(".cm-line").all_inner_texts() == SCRIPT.splitlines()
    assert page.locator("iframe").count() == 0 and violations(page) == []
    page.click("#run")
    playground.says("program.py has")
    assert step_of(playground.replay) == step


def test_on_a_phone(site):
    phone = {"viewport": {"width": 390, "height": 720}, "is_mobile": True, "has_touch": True}
    with Playground(site, color_scheme="dark", **phone) as playground:
        from_typing_to_reopening_the_link(playground)
        assert playground.page.evaluate("document.body.scrollWidth") == 390


def test_on_a_desktop(site, tmp_path):
    with Playground(site, viewport={"width": 1366, "height": 768}) as playground:
        page = playground.page
        from_typing_to_reopening_the_link(playground)
        names = (each.removeprefix(playground.address) for each in playground.requests)
        fetched = [path for name in names if (path := playground.folder / name[:200]).is_file()]
        assert 10e6 < sum(len(gzip.compress(path.read_bytes(), 6)) for path in fetched) < 15e6

        playground.run("x = 1\nx = = 2", "SyntaxError at line 2")
        assert page.inner_text(".cm-line.guilty") == "x = = 2"
        playground.run("for i in range(900): print(i)\nmissing", "NameError at line 2")
        assert page.inner_text(".cm-line.guilty") == "missing"
        assert "missing" in playground.replay.inner_text("#source .guilty")
        playground.replay.click("#first")  # which the worker has yet to draw
        page.wait_for_url(re.compile("step=1$"))

        playground.run("while True: pass", "Running")
        page.click("#stop")
        playground.says("Stopped")

        drop(page, "notes.txt", b"no trace")
        playground.says("notes.txt is not a teachgrad trace")
        pytest.importorskip("torch")
        trace = tmp_path / "real.jsonl.gz"
        record = ["record", "hook_order", "--engine", "torch", "-o", trace]
        subprocess.run([sys.executable, "-m", "teachgrad", *record], check=True)
        drop(page, trace.name, trace.read_bytes())
        playground.says("real.jsonl.gz has")
        assert re.search("torch", playground.replay.inner_text("h1"), re.IGNORECASE)


def drop(page, name, content):
    files = page.evaluate_handle(
        """([name, bytes]) => {
            const files = new DataTransfer();
            files.items.add(new File([new Uint8Array(bytes)], name));
            return files;
        }""",
        [name, list(content)],
    )
    page.dispatch_event("body", "dragenter", {"dataTransfer": files})
    page.wait_for_selector("#drop").dispatch_event("drop", {"dataTransfer": files})


def test_the_gallery_and_the_address_need_no_python(site):
    with Playground(site) as playground:
        page = playground.page
        page.context.route("**/runtime/*", lambda route: route.abort())
        page.goto(playground.address + "#example=hook_order&step=9")
        playground.replay.wait_for_selector(".now[data-step='9']", state="attached")
        page.select_option("#gallery", "double_backward")
        page.frame_locator("iframe").locator("h1:has-text('double_backward')").wait_for()
        page.go_back()
        page.frame_locator("iframe").locator("#position:has-text('step 9 ')").wait_for()
        assert page.input_value("#gallery") == "hook_order"
        page.click("#run")
        playground.says("Python has failed")
        page.goto(playground.address + "#code=cut-short")
        playground.says("damaged")


def test_a_lesson_runs_and_its_replay_fits_into_jupyterlab(site):
    with Playground(site, viewport={"width": 1366, "height": 650}) as playground:
        page = playground.page
        assert 'href="course/lab/index.html?path=' in (playground.folder / "index.html").read_text()
        page.goto(playground.address + "course/lab/index.html?path=05_tensor_and_node_hooks.ipynb")
        page.wait_for_selector("#jp-bottom-panel :text('(Pyodide) | Idle')")
        page.click(".jp-CodeCell .cm-content:has-text('import')")  # the lesson's imports
        page.keyboard.press("ControlOrMeta+End")
        page.keyboard.insert_text(IN_A_CELL)
        page.keyboard.press("Control+Enter")
        replay, frame = playground.replay, page.locator("iframe").first
        page.set_default_timeout(30_000)  # sooner than JupyterLab saves by itself
        room = page.locator(".jp-Notebook").bounding_box()["height"]
        assert frame.bounding_box()["height"] < room and replay.is_visible("#why p")

        replay.click("#on")
        page.wait_for_selector(".lm-TabBar-tab.jp-mod-dirty")
        page.keyboard.press("Control+s")
        page.wait_for_selector(".lm-TabBar-tab.jp-mod-dirty", state="detached")
        replay.click("#on")
        page.keyboard.press("Escape")
        page.wait_for_selector(".jp-Cell:has(iframe):focus")

        page.click(".lm-MenuBar-item:has-text('Settings')")
        page.click(".lm-Menu-item:has-text('Theme')")
        page.click(".lm-Menu-item:has-text('JupyterLab Dark')")
        replay.wait_for_selector("html[style*='color-scheme: dark']")
        page.wait_for_selector("#jupyterlab-splash", state="detached")

        replay.click("#on")
        page.keyboard.press("Shift+Enter")
        page.wait_for_selector(".jp-Cell:has(iframe) + .jp-Cell.jp-mod-active")
