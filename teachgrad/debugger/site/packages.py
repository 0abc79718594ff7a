"""The packages in pins.toml: fetched through the user's npm and pip, checked, and cached."""

from __future__ import annotations

import base64
import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
import urllib.request
from collections.abc import Callable
from http.client import HTTPException
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

NPM_REGISTRY = "https://registry.npmjs.org"
SECONDS = 600
PINS = tomllib.loads((files(__package__) / "pins.toml").read_text("utf-8"))


class SiteError(Exception):
    """The site cannot be built or served. The message says why."""


class Package(NamedTuple):
    name: str
    version: str
    integrity: str  # "sha256-" or "sha512-", and the hash in base 64
    wheel: str = ""  # the file's name on PyPI; "" for a package from npm
    module: str = ""  # the file that `import "name"` loads in a browser

    @property
    def file_name(self) -> str:
        return self.wheel or f"{self.name.lstrip('@').replace('/', '-')}-{self.version}.tgz"

    def matches(self, path: Path) -> bool:
        algorithm, _, expected = self.integrity.partition("-")
        digest = hashlib.new(algorithm, path.read_bytes()).digest()
        return base64.b64encode(digest).decode() == expected


def pinned(group: str) -> list[Package]:
    return [Package(name, **pin) for name, pin in PINS[group].items()]


def cache_folder() -> Path:
    root = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    return Path(root or Path.home() / ".cache", "teachgrad", "site")


def fetch(packages: list[Package], say: Callable[[str], None]) -> dict[str, Path]:
    """Each package's file, by its name. Only a file with the pinned hash is ever used."""
    cache = cache_folder()
    cache.mkdir(parents=True, exist_ok=True)
    paths = {each: cache / each.file_name for each in packages}
    missing = [each for each, path in paths.items() if not (path.is_file() and each.matches(path))]
    from_npm = [each for each in missing if not each.wheel]
    from_pypi = [each for each in missing if each.wheel]
    for wanted, download in (from_npm, _download_from_npm), (from_pypi, _download_from_pypi):
        if not wanted:
            continue
        say(f"Fetching {', '.join(each.name for each in wanted)}")
        with tempfile.TemporaryDirectory(dir=cache) as folder:
            download(wanted, Path(folder))
            for each in wanted:
                _checked(each, Path(folder, each.file_name)).replace(paths[each])
    return {each.name: path for each, path in paths.items()}


def _checked(package: Package, path: Path) -> Path:
    if not path.is_file():
        raise SiteError(f"the registry did not give the file {package.file_name}.")
    if not package.matches(path):
        raise SiteError(
            f"{package.file_name} does not have the pinned hash, so it was not used. "
            "The download was damaged, or your registry serves another file."
        )
    return path


def _download_from_npm(packages: list[Package], folder: Path) -> None:
    if npm := shutil.which("npm"):
        specs = [f"{each.name}@{each.version}" for each in packages]
        options = ["--ignore-scripts", "--loglevel=error", f"--pack-destination={folder}"]
        _run("npm", [npm, "pack", *options, *specs], "`npm config get registry`")
        return
    # Nobody should have to install Node for this.
    registry = os.environ.get("NPM_CONFIG_REGISTRY") or os.environ.get("npm_config_registry")  # noqa: SIM112
    for each in packages:
        tarball = f"{each.name}/-/{each.name.rpartition('/')[2]}-{each.version}.tgz"
        try:
            address = f"{(registry or NPM_REGISTRY).rstrip('/')}/{tarball}"
            with urllib.request.urlopen(address, timeout=60) as response:
                (folder / each.file_name).write_bytes(response.read())
        except (OSError, ValueError, HTTPException) as error:
            raise SiteError(
                f"could not fetch {each.name} {each.version} from npm: {error}. "
                "Check the network, and NPM_CONFIG_REGISTRY if you use a mirror."
            ) from None


def _download_from_pypi(packages: list[Package], folder: Path) -> None:
    if importlib.util.find_spec("pip"):
        pip = [sys.executable, "-m", "pip"]
    elif program := shutil.which("pip3") or shutil.which("pip"):
        pip = [program]
    else:
        raise SiteError("fetching the wheels needs pip. Install it with `python -m ensurepip`.")
    options = ["--quiet", "--no-deps", "--no-input", "--only-binary=:all:", f"--dest={folder}"]
    options += [f"--python-version={PINS['python']}", f"--platform={PINS['platform']}"]
    specs = [f"{each.name}=={each.version}" for each in packages]
    _run("PyPI", [*pip, "download", *options, *specs], "`pip config list`")


def _run(registry: str, command: list[str], settings: str) -> None:
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=SECONDS, check=False
        )
    except subprocess.TimeoutExpired:
        reason = f"it had not finished after {SECONDS} seconds"
    else:
        if done.returncode == 0:
            return
        errors = [line.strip() for line in done.stderr.splitlines() if "error" in line[:12].lower()]
        reason = "; ".join(errors[:3]) or f"status {done.returncode}"
    raise SiteError(
        f"could not fetch from {registry} ({reason}). Check the network and {settings}."
    )
