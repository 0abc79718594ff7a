"""The example scripts that ship with teachgrad."""

import ast
from pathlib import Path
from typing import NamedTuple


class Example(NamedTuple):
    name: str
    path: Path

    def about(self) -> tuple[str, str]:
        """Its title, and what to watch for."""
        docstring = ast.get_docstring(ast.parse(self.path.read_bytes())) or self.name
        title, _, rest = docstring.partition("\n")
        return title, " ".join(rest.split())


def lessons_folder() -> Path:
    """Inside the package when it came from a wheel, and beside it in a checkout."""
    package = Path(__file__).parents[1]
    return package / "_lessons" if (package / "_lessons").is_dir() else package.parent / "lessons"


def examples() -> list[Example]:
    folder = lessons_folder() / "examples"
    names = (folder / "order.txt").read_text("utf-8").split()
    return [Example(name, folder / f"{name}.py") for name in names]
