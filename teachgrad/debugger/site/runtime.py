"""The site's folder `runtime`: Pyodide, the wheels, and a lock file that lists only those."""

from __future__ import annotations

import hashlib
import io
import json
import shutil
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

import teachgrad
from teachgrad._version import VERSION
from teachgrad.debugger.gallery import lessons_folder

PYODIDE_FILES = ("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "python_stdlib.zip")
LOCK = "pyodide-lock.json"


def files_in(tarball: bytes) -> Iterator[tuple[str, bytes]]:
    """Of an npm package: each file's path inside it, and its content."""
    with tarfile.open(fileobj=io.BytesIO(tarball)) as archive:
        for member in archive:
            if member.isfile() and (file := archive.extractfile(member)):
                yield member.name.partition("/")[2], file.read()


def write(path: Path, content: bytes | str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def content_of(folder: Path) -> list[Path]:
    """Its files at any depth, without hidden ones and Python's caches."""
    return [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file()
        and not any(
            part.startswith((".", "__pycache__")) for part in path.relative_to(folder).parts
        )
    ]


def write_runtime(folder: Path, pyodide: Path, wheels: list[Path]) -> None:
    """Pyodide's own lock file names hundreds of packages that are on another host."""
    package = dict(files_in(pyodide.read_bytes()))
    for name in PYODIDE_FILES:
        write(folder / name, package[name])
    for wheel in wheels:
        shutil.copyfile(wheel, folder / wheel.name)
    write(folder / LOCK, json.dumps({"info": json.loads(package[LOCK])["info"], "packages": {}}))
    _write_own_wheel(folder)
    update_lock(folder)


def update_lock(folder: Path) -> dict[str, Path]:
    """List every wheel in the folder. Returns them by the names that Pyodide knows them by."""
    lock, wheels = json.loads((folder / LOCK).read_bytes()), {}
    for wheel in sorted(folder.glob("*.whl")):
        name, version, *_ = wheel.name.split("-")
        name = name.lower().replace("_", "-")
        wheels[name] = wheel
        lock["packages"][name] = {
            "name": name,
            "version": version,
            "file_name": wheel.name,
            "sha256": hashlib.sha256(wheel.read_bytes()).hexdigest(),
            "install_dir": "site",
            "package_type": "package",
            "imports": [],
            "depends": [],
        }
    write(folder / LOCK, json.dumps(lock))
    return wheels


def _write_own_wheel(folder: Path) -> None:
    """Of the teachgrad that is running, whether that was installed or is a checkout."""
    contents: dict[str, bytes] = {}
    sources = {"teachgrad": Path(teachgrad.__file__).parent, "teachgrad/_lessons": lessons_folder()}
    for target, source in sources.items():
        for path in content_of(source):
            contents[f"{target}/{path.relative_to(source).as_posix()}"] = path.read_bytes()
    metadata = f"Metadata-Version: 2.1\nName: teachgrad\nVersion: {VERSION}\n"
    contents[f"teachgrad-{VERSION}.dist-info/METADATA"] = metadata.encode()
    # The build tag changes with the code, so that no browser keeps an old wheel.
    build = hashlib.sha256(b"".join(contents.values())).hexdigest()[:8]
    with zipfile.ZipFile(folder / f"teachgrad-{VERSION}-0{build}-py3-none-any.whl", "w") as wheel:
        for name, content in contents.items():
            wheel.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
