"""The lessons in JupyterLite, whose kernel runs on the playground's runtime."""

from __future__ import annotations

import json
import re
import zipfile
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from teachgrad.debugger.gallery import lessons_folder
from teachgrad.debugger.site.runtime import content_of, files_in, update_lock, write

KERNEL = "@jupyterlite/pyodide-kernel-extension"
KERNEL_WHEELS = ("ipykernel", "piplite", "pyodide_kernel")  # they come inside the extension
# JupyterLite asks for these: the settings of further extensions, and the translations.
EMPTY_LISTS = {
    "build/schemas/all_federated.json": [],
    "api/translations/all.json": {"data": {}, "message": ""},
    "api/translations/en.json": {"data": {}, "message": ""},
}
IMPORT_OF_PYPLOT = re.compile(
    r"^(import matplotlib\.pyplot|from matplotlib import pyplot) as plt$", re.MULTILINE
)
GUARDED_IMPORT = r"""try:
    \g<0>
except ImportError:
    from teachgrad.debugger.site import no_plots as plt"""
NO_PLOTS = (
    "> **In the browser:** matplotlib has no wheel for it on PyPI, so a cell that plots "
    "fails here. Go on with the next cell."
)


def write_course(folder: Path, runtime: Path, app: Path, kernel: Path) -> str:
    """`app` and `kernel` are JupyterLite's wheels. Returns where in `folder` the course opens."""
    with zipfile.ZipFile(app) as wheel:
        tarball = next(name for name in wheel.namelist() if "/jupyterlite-app-" in name)
        for name, content in files_in(wheel.read(tarball)):
            if not name.endswith(".map"):
                write(folder / name, content)
    extension = folder / "extensions" / KERNEL
    with zipfile.ZipFile(kernel) as wheel:
        for name in wheel.namelist():
            inside = name.partition(f"/labextensions/{KERNEL}/")[2]
            if inside and not inside.endswith(("/", ".map")):
                write(extension / inside, wheel.read(name))
            if name.endswith(".whl") and Path(name).name.startswith(KERNEL_WHEELS):
                write(runtime / Path(name).name, wheel.read(name))
    for name, nothing in EMPTY_LISTS.items():
        write(folder / name, json.dumps(nothing))
    _configure(folder, extension, list(update_lock(runtime)))
    return f"lab/index.html?path={_write_lessons(folder)[0]}"


def _configure(folder: Path, extension: Path, packages: list[str]) -> None:
    settings = json.loads((folder / "jupyter-lite.json").read_bytes())
    build = json.loads((extension / "package.json").read_bytes())["jupyterlab"]["_build"]
    kernel = {
        "pyodideUrl": "./../runtime/pyodide.mjs",
        "disablePyPIFallback": True,
        "loadPyodideOptions": {"packages": packages},
    }
    settings["jupyter-config-data"] |= {
        "appName": "teachgrad",
        "federated_extensions": [{"name": KERNEL, **build}],
        "litePluginSettings": {f"{KERNEL}:kernel": kernel},
        "contentsAllJsonFile": "all.json",
    }
    write(folder / "jupyter-lite.json", json.dumps(settings, indent=2))


def _write_lessons(folder: Path) -> list[str]:
    """The files, and the listings that stand in for Jupyter's server. Returns the notebooks."""
    lessons, files = lessons_folder(), folder / "files"
    for path in content_of(lessons):
        content = _for_the_browser(path) if path.suffix == ".ipynb" else path.read_bytes()
        write(files / path.relative_to(lessons), content)
    for directory in [files, *filter(Path.is_dir, files.rglob("*"))]:
        listing = _entry(directory, files)
        listing["content"] = [_entry(each, files) for each in sorted(directory.iterdir())]
        write(folder / "api/contents" / listing["path"] / "all.json", json.dumps(listing))
    notebooks = sorted(path.name for path in files.glob("*.ipynb"))
    return sorted(notebooks, key=lambda name: "index" not in name)


def _for_the_browser(path: Path) -> bytes:
    notebook = json.loads(path.read_bytes())
    kernel = {"name": "python", "display_name": "Python (Pyodide)", "language": "python"}
    notebook["metadata"]["kernelspec"] = kernel
    plots = False
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code" and "matplotlib" in (code := "".join(cell["source"])):
            cell["source"], plots = IMPORT_OF_PYPLOT.sub(GUARDED_IMPORT, code), True
    if plots:
        note = {"cell_type": "markdown", "id": "no-plots", "metadata": {}, "source": NO_PLOTS}
        notebook["cells"].insert(1, note)
    return json.dumps(notebook, indent=1).encode()


def _entry(path: Path, root: Path) -> dict[str, Any]:
    """As Jupyter's contents API describes a file or a folder."""
    changed = datetime.fromtimestamp(path.stat().st_mtime, UTC).isoformat()
    kind = "directory" if path.is_dir() else "notebook" if path.suffix == ".ipynb" else "file"
    return {
        "name": "" if path == root else path.name,
        "path": "" if path == root else path.relative_to(root).as_posix(),
        "type": kind,
        "size": None if path.is_dir() else path.stat().st_size,
        "created": changed,
        "last_modified": changed,
        "content": None,
        "format": None,
        "mimetype": None,
        "writable": True,
    }
