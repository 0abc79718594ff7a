"""Putting the site together, in such a way that a failure leaves an earlier one whole."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from string import Template

from teachgrad.debugger.export import markup, page
from teachgrad.debugger.gallery import examples
from teachgrad.debugger.site import runtime
from teachgrad.debugger.site.course import write_course
from teachgrad.debugger.site.packages import SiteError, fetch, pinned
from teachgrad.debugger.site.runtime import files_in, write

MARKER = ".teachgrad-site"
# All that a build may replace. Anything else in the folder, such as .git or CNAME, stays.
ENTRIES = (MARKER, ".nojekyll", "runtime", "editor", "gallery", "course", "app", "index.html")

# In another process, since the examples need `torch` to be teachgrad.
_RECORD_GALLERY = """
import importlib, json, pathlib, sys
sys.path.insert(0, sys.argv[1])
for script in map(pathlib.Path, sys.argv[2:]):
    runner = importlib.import_module("teachgrad.debugger.site.runner")
    runner.STEPS_PER_PAGE = runner.page.MAX_STEPS
    code = script.read_text("utf-8")
    result = json.loads(runner.run(code, script.name, "trace", 1)) | {"code": code}
    pathlib.Path(f"{script.stem}.json").write_text(json.dumps(result))
    runner.forget_engine()
"""


def build(folder: Path, *, course: bool, say: Callable[[str], None]) -> None:
    _check_replaceable(folder)
    groups = ["runtime", "editor", "wheels"] + (["jupyterlite", "kernel"] if course else [])
    packages = fetch([each for group in groups for each in pinned(group)], say)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".building-", dir=folder) as scratch:
        new, old = Path(scratch, "new"), Path(scratch, "old")
        say("Building")
        _write_site(new, packages, course)
        _swap(folder, new, old)


def _check_replaceable(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise SiteError(f"{folder} is a file. Name a folder, which need not exist yet.")
    taken = [name for name in ENTRIES if name != ".nojekyll" and (folder / name).exists()]
    if taken and MARKER not in taken:
        raise SiteError(
            f"{folder} is not a teachgrad site, and its {taken[-1]} would be replaced. "
            "Name another folder."
        )


def _swap(folder: Path, new: Path, old: Path) -> None:
    old.mkdir()
    moved: list[tuple[Path, Path]] = []
    try:
        for name in ENTRIES:
            for source, target in (folder / name, old / name), (new / name, folder / name):
                if source.exists():
                    source.rename(target)
                    moved.append((source, target))
    except BaseException:
        for source, target in reversed(moved):
            target.rename(source)
        raise


def _write_site(site: Path, packages: dict[str, Path], course: bool) -> None:
    write(site / MARKER, "`teachgrad site` made this site, and may replace it.\n")
    write(site / ".nojekyll", "")  # or GitHub Pages would leave some files out
    groups = ["wheels", "kernel"] if course else ["wheels"]
    wheels = [packages[each.name] for group in groups for each in pinned(group)]
    runtime.write_runtime(site / "runtime", packages["pyodide"], wheels)
    link = ""
    if course:
        app, kernel = packages["jupyterlite-core"], packages["jupyterlite-pyodide-kernel"]
        start = write_course(site / "course", site / "runtime", app, kernel)
        link = f'<a href="course/{markup.text(start)}">Course</a>'
    _write_gallery(site / "gallery")
    _write_page(site, _write_editor(site, packages), link)


def _write_editor(site: Path, packages: dict[str, Path]) -> str:
    """CodeMirror's modules as they are published, with their licences. Returns the import map."""
    imports = {}
    for package in pinned("editor"):
        folder = f"editor/{package.file_name.removesuffix('.tgz')}"
        for name, content in files_in(packages[package.name].read_bytes()):
            if name == package.module or name.startswith("LICENSE"):
                write(site / folder / name, content)
        imports[package.name] = f"./{folder}/{package.module}"
    return json.dumps({"imports": imports})


def _write_gallery(folder: Path) -> None:
    home, scripts = Path(__file__).parents[3], [each.path.absolute() for each in examples()]
    with tempfile.TemporaryDirectory(prefix="teachgrad-") as scratch:
        command = [sys.executable, "-P", "-c", _RECORD_GALLERY, *map(str, [home, *scripts])]
        done = subprocess.run(command, cwd=scratch, capture_output=True, text=True, check=False)
        if done.returncode:
            reason = done.stderr.strip().rpartition("\n")[2]
            raise SiteError(f"the gallery could not be recorded: {reason}")
        for result in Path(scratch).glob("*.json"):
            write(folder / result.name, result.read_bytes())


def _write_page(site: Path, import_map: str, course_link: str) -> None:
    for asset in (files(__package__) / "assets").iterdir():
        if asset.name.endswith((".js", ".css")):
            write(site / "app" / asset.name, asset.read_bytes())
    write(site / "app/colours.css", page.asset("graph.css"))
    write(site / "app/address.js", page.asset("address.js"))
    wheels = runtime.update_lock(site / "runtime")
    names = ["teachgrad", *(each.name for each in pinned("wheels"))]
    fetched = [site / "runtime" / name for name in ("pyodide.asm.wasm", "python_stdlib.zip")]
    fetched += [wheels[name] for name in names]
    options = (
        f'<option value="{markup.text(each.name)}">{markup.text(each.about()[0])}</option>'
        for each in examples()
    )
    template = (files(__package__) / "assets" / "index.html").read_text("utf-8")
    html = Template(template).substitute(
        import_map=import_map,
        import_map_hash=page.policy_hash(import_map),
        replay_hash=page.policy_hash(page.script()),
        examples="".join(options).replace("`", ""),
        course_link=course_link,
        packages=" ".join(names),
        download_bytes=sum(path.stat().st_size for path in fetched),
    )
    write(site / "index.html", html)
