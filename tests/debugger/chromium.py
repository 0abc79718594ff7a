"""Real Chromium, which is found on the PATH, and axe, which `npm install` in .ci/js fetches."""

import contextlib
import shutil

import pytest

from tests.scripts import ROOT

NAMES = "chromium", "chromium-browser", "google-chrome"
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
AXE = ROOT / ".ci/js/node_modules/axe-core/axe.min.js"


@contextlib.contextmanager
def launched():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := next(filter(None, map(shutil.which, NAMES)), None)):
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=OFFLINE)


def violations(frame):
    """What axe finds against accessibility in one page or frame."""
    if not AXE.exists():
        pytest.skip("axe is not installed for Chromium: run `npm install` in .ci/js")
    if not frame.evaluate("'axe' in window"):
        frame.evaluate(AXE.read_text("utf-8"))
    found = frame.evaluate("axe.run({iframes: false, preload: false}).then(r => r.violations)")
    return [(each["id"], each["nodes"][0]["html"][:200]) for each in found]


def step_of(frame):
    return int(frame.input_value("#slider"))
