"""Running a program in this process, as `python` or Jupyter would."""

from __future__ import annotations
import __future__

import ast
import builtins
import inspect
import linecache
import os
import runpy
import sys
import warnings
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from teachgrad._frames import cell_file, count_as_user
from teachgrad.debugger.launch.notebook import read_cells, without_magics
from teachgrad.debugger.launch.program import Program


def run_as_main(program: Program, cell_failed: Callable[[Exception, str], None]) -> None:
    """`cell_failed` is given the error and the file name of each notebook cell that raises."""
    module = sys.modules["__main__"] = ModuleType("__main__")
    vars(module).update(__builtins__=builtins)
    sys.argv = [program.target, *program.arguments]
    if program.kind == "module":
        _run_module(program)
    elif program.kind == "notebook":
        _run_notebook(os.path.abspath(program.target), vars(module), cell_failed)
    else:
        _run_script(os.path.abspath(program.target), vars(module))


def _run_script(path: str, names: dict[str, Any]) -> None:
    sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
    names.update(__file__=path, __loader__=SourceFileLoader("__main__", path), __cached__=None)
    exec(compile(Path(path).read_bytes(), path, "exec", dont_inherit=True), names)


def _run_module(program: Program) -> None:
    file, top = program.path, program.target.partition(".")[0]
    # The package that was asked for is the user's code, even if pip has installed it.
    package = next((folder for folder in file.parents if folder.name == top), None)
    count_as_user(f"{package}{os.sep}" if package else str(file))
    sys.path.insert(0, os.getcwd())
    vars(runpy)["_run_module_as_main"](program.target)  # what `python -m` itself calls


def _run_notebook(
    path: str, names: dict[str, Any], cell_failed: Callable[[Exception, str], None]
) -> None:
    _act_like_jupyter(os.path.dirname(path))
    flags, has_failed = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, False
    for number, cell in enumerate(read_cells(Path(path)), 1):
        file, text = cell_file(path, number), without_magics(cell)
        # With no time of change, the entry stays. Tracebacks and the trace read the cell from it.
        linecache.cache[file] = len(text), None, [f"{line}\n" for line in text.split("\n")], file
        try:
            code = compile(text, file, "exec", flags, dont_inherit=True)
            flags |= code.co_flags & __future__.annotations.compiler_flag
            if code.co_flags & inspect.CO_COROUTINE:
                import asyncio  # slow to import, and seldom needed

                asyncio.run(eval(code, names))
            else:
                exec(code, names)
        except Exception as error:
            has_failed = True
            cell_failed(error, file)
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            pyplot.close("all")  # each cell begins a new figure
    if has_failed:
        sys.exit(1)


def _act_like_jupyter(folder: str) -> None:
    os.chdir(folder)
    sys.path.insert(0, folder)
    vars(builtins)["display"] = _display
    os.environ["MPLBACKEND"] = "agg"  # `plt.show()` must not wait for a window to be closed
    warnings.filterwarnings("ignore", "FigureCanvasAgg is non-interactive")


def _display(*objects: object, **_: object) -> None:
    for each in objects:
        print(repr(each))
