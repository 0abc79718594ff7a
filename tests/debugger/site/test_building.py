"""The command, against a registry of the test's own, and the runner, without a browser."""

import base64
import contextlib
import hashlib
import io
import json
import subprocess
import sys
import tarfile
import threading
import urllib.request

import pytest

from teachgrad.debugger.cli import main
from teachgrad.debugger.site import build, course, packages
from teachgrad.debugger.site.runtime import LOCK, PYODIDE_FILES
from teachgrad.debugger.site.server import server_for
from tests.scripts import ROOT


@contextlib.contextmanager
def serving(folder):
    with server_for(folder, 0) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def tarball(tmp_path, monkeypatch):
    """All that is pinned is one small Pyodide. There is no npm, and nothing in the cache."""
    path = tmp_path / "registry/pyodide/-/pyodide-1.0.tgz"
    path.parent.mkdir(parents=True)
    with tarfile.open(path, "w:gz") as archive:
        for name in LOCK, *PYODIDE_FILES:
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(content := b'{"info": {}}')
            archive.addfile(member, io.BytesIO(content))
    digest = base64.b64encode(hashlib.sha512(path.read_bytes()).digest()).decode()
    runtime = {"pyodide": {"version": "1.0", "integrity": f"sha512-{digest}"}}
    monkeypatch.setattr(packages, "PINS", {"runtime": runtime, "editor": {}, "wheels": {}})
    monkeypatch.setattr(build, "_write_gallery", lambda folder: None)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving(tmp_path / "registry") as address:
        monkeypatch.setenv("NPM_CONFIG_REGISTRY", address)
        yield path


def site(folder):
    return main(["site", str(folder), "--no-course"])


def content(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_second_build_needs_no_registry_and_keeps_what_is_not_ours(tarball, tmp_path):
    folder = tmp_path / "a site"
    assert site(folder) == 0
    (folder / "CNAME").write_text("example.org")
    before = content(folder)
    (folder / "app/stale.js").touch()
    tarball.unlink()
    assert site(folder) == 0
    assert content(folder) == before


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda path: path.unlink(), "could not fetch pyodide 1.0 from npm"),
        (lambda path: path.write_bytes(b"another file"), "does not have the pinned hash"),
    ],
)
def test_a_failed_fetch_leaves_the_site_whole(spoil, complaint, tarball, tmp_path, capfd):
    folder = tmp_path / "site"
    assert site(folder) == 0
    before = content(folder)
    spoil(tarball)
    (packages.cache_folder() / tarball.name).write_bytes(b"damaged in the cache too")
    assert (site(folder), site(tmp_path / "new")) == (2, 2)
    assert complaint in capfd.readouterr().err
    assert content(folder) == before and not (tmp_path / "new").exists()


def test_a_wheel_that_pip_cannot_find_is_named(tarball, tmp_path, monkeypatch, capfd):
    pytest.importorskip("pip")
    wheel = {"version": "1.0", "wheel": "absent-1.0-py3-none-any.whl", "integrity": "sha256-"}
    packages.PINS.update(wheels={"absent": wheel}, python="3.14", platform="any")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    assert site(tmp_path / "site") == 2
    error = capfd.readouterr().err
    assert "could not fetch from PyPI" in error and "absent==1.0" in error


def test_a_failure_while_building_leaves_the_site_whole(tarball, tmp_path, monkeypatch):
    folder = tmp_path / "site"
    assert site(folder) == 0
    before = content(folder)
    monkeypatch.setattr(build, "_write_page", lambda site, *_: (site / "no/such").touch())
    assert site(folder) == 2 and content(folder) == before


def test_another_site_is_not_replaced(tarball, tmp_path, capfd):
    (tmp_path / "index.html").write_text("mine")
    assert (site(tmp_path), site(tmp_path / "index.html")) == (2, 2)
    assert "is not a teachgrad site" in capfd.readouterr().err
    assert (tmp_path / "index.html").read_text() == "mine"


def test_the_server_gives_modules_and_webassembly_their_types(tarball, tmp_path):
    site(tmp_path / "site")
    with serving(tmp_path / "site") as address:
        for name, kind in ("mjs", "text/javascript"), ("asm.wasm", "application/wasm"):
            with urllib.request.urlopen(f"{address}/runtime/pyodide.{name}") as response:
                assert response.headers["Content-Type"] == kind
        with pytest.raises(packages.SiteError, match="cannot serve on port"):
            server_for(tmp_path, int(address.rpartition(":")[2]))


def test_the_types_are_checked_against_the_versions_that_are_served():
    checked = json.loads((ROOT / ".ci/js/package.json").read_text())["devDependencies"]
    served = {each.name: each.version for each in packages.pinned("editor")}
    served["pyodide"] = packages.pinned("runtime")[0].version
    shared = checked.keys() & served.keys()
    assert len(shared) > 1 and all(checked[name] == served[name] for name in shared)


def test_lessons_are_found_and_without_matplotlib_only_their_plots_fail(tmp_path, monkeypatch):
    (tmp_path / "lessons").mkdir()
    cell = {"cell_type": "code", "source": ["import matplotlib.pyplot as plt\n", "x = 1"]}
    (tmp_path / "lessons/new.ipynb").write_text(json.dumps({"metadata": {}, "cells": [cell]}))
    monkeypatch.setattr(course, "lessons_folder", lambda: tmp_path / "lessons")
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert course._write_lessons(tmp_path) == ["new.ipynb"]
    listing = json.loads((tmp_path / "api/contents/all.json").read_text())
    assert [each["path"] for each in listing["content"]] == ["new.ipynb"]
    code, note = json.loads((tmp_path / "files/new.ipynb").read_text())["cells"]
    exec(code["source"], names := {})
    assert names["x"] == 1 and "matplotlib" in note["source"]
    with pytest.raises(AttributeError, match="needs matplotlib"):
        names["plt"].plot([1])


def test_a_run_leaves_nothing_behind_for_the_next(tmp_path):
    spoils = (
        "import torch\ntorch.set_grad_enabled(False)\ntorch.Tensor.sum = None\n"
        "torch.nn.modules.module.register_module_forward_hook(lambda *_: 1 / 0)\ninput()"
    )
    works = "import torch\ntorch.nn.Linear(1, 1)(torch.ones(1)).sum().backward()"
    driver = (
        "import importlib, sys\nfor code in sys.argv[1:]:\n"
        "    runner = importlib.import_module('teachgrad.debugger.site.runner')\n"
        "    print(runner.run(code, 'a.py', 'trace', 0))\n    runner.forget_engine()"
    )
    command = [sys.executable, "-c", driver, spoils, works, "x = 1\nif x"]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True)
    first, second, third = map(json.loads, printed.splitlines())
    assert first["error"].startswith("EOFError at line 5") and first["line"] == 5
    assert "error" not in second and "AccumulateGrad" in second["html"]
    assert third == {"error": "SyntaxError at line 2: expected ':'", "line": 2}
