"""What to run: a script, a module or a notebook, with its arguments."""

from __future__ import annotations

import importlib.util
import os
import shlex
import warnings
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Literal

import msgspec

from teachgrad.debugger.launch.notebook import read_cells


class LaunchError(Exception):
    """A program cannot be started. The message says why."""


class Program(msgspec.Struct, frozen=True):
    kind: Literal["script", "module", "notebook"]
    target: str  # a path, or a module's dotted name
    arguments: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        return self.target if self.kind == "module" else os.path.basename(self.target)

    @property
    def path(self) -> Path:
        """The file in which it begins."""
        return module_file(self.target) if self.kind == "module" else Path(self.target)

    def __str__(self) -> str:
        """As it is typed after a command's name."""
        words = ["-m", self.target] if self.kind == "module" else [self.target]
        return shlex.join([*words, "--", *self.arguments] if self.arguments else words)

    def check(self) -> None:
        """Raise a `LaunchError` if it could not even begin. None of its code is run."""
        if self.kind == "notebook":
            _check_notebook(self.path)
        else:
            _check_compiles(self.path)


def module_file(name: str) -> Path:
    """The file that `python -m name` runs, found without importing the packages above it."""
    first, *rest = name.split(".")
    if not (first and all(rest)) or os.sep in name:
        raise LaunchError(f"-m takes a module's name, such as package.train, not {name!r}.")
    spec = PathFinder.find_spec(first, [os.getcwd()])
    if spec is None or spec.origin is None:  # a plain folder gives way to an installed package
        spec = _installed(first) or spec
    for part in rest:
        spec = _inside(spec, part)
    if spec is None:
        hint = "Leave out `.py`." if name.endswith(".py") else "Run this where `python -m` works."
        raise LaunchError(f"there is no module called {name}. {hint}")
    if spec.submodule_search_locations is not None:
        spec = _inside(spec, "__main__")
        if spec is None:
            raise LaunchError(f"the package {name} has no __main__.py. Name one of its modules.")
    if not (spec.origin and spec.origin.endswith(".py")):
        raise LaunchError(f"the module {name} has no Python source to run.")
    return Path(spec.origin)


def _installed(name: str) -> ModuleSpec | None:
    try:
        return importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return None


def _inside(package: ModuleSpec | None, name: str) -> ModuleSpec | None:
    folders = package.submodule_search_locations if package else None
    return PathFinder.find_spec(name, list(folders)) if folders else None


def _check_notebook(path: Path) -> None:
    try:
        read_cells(path)
    except OSError as error:
        raise LaunchError(f"cannot read {path}: {error.strerror}") from None
    except ValueError as error:
        raise LaunchError(f"cannot run {path}: {error}.") from None


def _check_compiles(script: Path) -> None:
    try:
        with warnings.catch_warnings(action="ignore"):  # the child will give them
            compile(script.read_bytes(), str(script), "exec", dont_inherit=True)
    except OSError as error:
        raise LaunchError(f"cannot read {script}: {error.strerror}") from None
    except SyntaxError as error:
        line = f" in line {error.lineno}" if error.lineno else ""
        raise LaunchError(f"{script} does not compile{line}: {error.msg}") from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise LaunchError(f"{script} does not compile: {error}") from None
