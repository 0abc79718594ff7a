"""Reading a Jupyter notebook as plain Python, cell by cell. It needs no IPython."""

from __future__ import annotations

import ast
import json
import re
import textwrap
import warnings
from pathlib import Path
from typing import Any

import msgspec

# These only measure or silence the Python that follows them, so that still runs.
_WRAPPING_MAGICS = ("time", "capture", "prun")
_TIMED_STATEMENT = re.compile(r"(\s*(?:[\w., ]+=\s*)?)%time\s+(\S.*)")
_MAGIC = re.compile(r"\s*(?:[\w., ]+=\s*)?[%!]|\s*\?|\s*[\w.*]+\?+\s*$|\s*(?:pip|conda) \w")


class _Cell(msgspec.Struct):
    cell_type: str
    source: str | list[str] = ""


class _Notebook(msgspec.Struct):
    cells: list[_Cell]
    metadata: dict[str, Any] = {}


def read_cells(path: Path) -> list[str]:
    """The code cells that are not empty, which are the ones that Jupyter's "Run All" numbers.

    A file that is no Python notebook raises a `ValueError`.
    """
    try:
        notebook = msgspec.convert(json.loads(path.read_bytes()), _Notebook)
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        raise ValueError(f"it is not a Jupyter notebook of format 4 ({error})") from None
    kernel = notebook.metadata.get("kernelspec")
    language = str(kernel.get("language") or "python") if isinstance(kernel, dict) else "python"
    if "python" not in language.lower():
        raise ValueError(f"it is written in {language}, not in Python")
    texts = ("".join(cell.source) for cell in notebook.cells if cell.cell_type == "code")
    return [re.sub(r"\r\n?", "\n", text) for text in texts if text.strip()]


def without_magics(cell: str) -> str:
    """The cell with its magics and shell commands made comments. Every line keeps its number."""
    lines = textwrap.dedent(cell).split("\n")
    for number, line in enumerate(lines):
        if line.startswith("%%"):
            if line[2:].partition(" ")[0] not in _WRAPPING_MAGICS:  # the rest is not for Python
                return "\n".join(f"# {each}" for each in lines)
            lines[number] = f"# {line}"
        elif line.strip() and not line.startswith("#"):
            break
    # Inside a string or brackets, a line may well begin with % or !. So Python's parser decides.
    while (at := _line_refused(lines)) is not None and _MAGIC.match(lines[at]):
        _replace_magic(lines, at)
    return "\n".join(lines)


def _line_refused(lines: list[str]) -> int | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse("\n".join(lines))
    except SyntaxError as error:
        return min(error.lineno, len(lines)) - 1 if error.lineno else None
    except (ValueError, RecursionError, MemoryError):
        pass  # running the cell will report it
    return None


def _replace_magic(lines: list[str], at: int) -> None:
    line = lines[at]
    if timed := _TIMED_STATEMENT.fullmatch(line):
        lines[at] = timed[1] + timed[2]
        return
    indent = line.removesuffix(line.lstrip())
    lines[at] = f"{indent}pass  # {line.lstrip()}"  # it may be all that a block holds
    while lines[at].endswith("\\") and at + 1 < len(lines):
        at += 1
        lines[at] = f"# {lines[at]}"
