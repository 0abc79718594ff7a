"""Names that a package loads on first use, and what it says about those that it lacks."""

import importlib
import opcode
import sys
from collections.abc import Callable, Mapping
from types import FrameType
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
            raise _lacking(package, name, sys._getframe(1))
        home = importlib.import_module(f"{package}.{homes[name]}")
        members[name] = home if homes[name] == name else getattr(home, name)
        return members[name]

    return find, lambda: sorted({*members, *homes})


def explain_missing_names(package: str, *submodules: str) -> None:
    for name in (package, *[f"{package}.{each}" for each in submodules]):
        vars(sys.modules[name]).setdefault("__getattr__", on_first_use(name, {})[0])


def _lacking(package: str, name: str, asker: FrameType) -> Exception:
    advice = missing_name(f"torch{package.removeprefix('teachgrad')}.{name}")
    # `from … import` would replace an AttributeError with a message of its own.
    is_import = asker.f_code.co_code[asker.f_lasti] == opcode.opmap["IMPORT_FROM"]
    if is_import and f"{package}.{name}" not in sys.modules:
        return ImportError(f"cannot import name {name!r} from {package!r}. {advice}", name=package)
    return AttributeError(f"module {package!r} has no attribute {name!r}. {advice}")
