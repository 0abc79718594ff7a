"""Names that a package loads on first use, which keeps `import teachgrad` quick."""

import importlib
import sys
from collections.abc import Callable, Mapping
from typing import Any

from teachgrad._errors import missing_name


def on_first_use(
    package: str, homes: Mapping[str, str]
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """`__getattr__` and `__dir__` for `package`.

    `homes` gives the submodule in which each name is found. A submodule is its own home.
    """
    members = vars(sys.modules[package])

    def find(name: str) -> Any:
        if name not in homes:
            advice = missing_name(f"torch{package.removeprefix('teachgrad')}.{name}")
            raise AttributeError(f"module {package!r} has no attribute {name!r}. {advice}")
        home = importlib.import_module(f"{package}.{homes[name]}")
        members[name] = home if homes[name] == name else getattr(home, name)
        return members[name]

    return find, lambda: sorted({*members, *homes})
