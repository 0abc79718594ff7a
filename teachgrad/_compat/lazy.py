"""Names that a package loads on first use, and what it says about those that it lacks."""

import importlib
import importlib.util
import opcode
import pkgutil
import sys
from collections.abc import Callable, Mapping
from types import FrameType
from typing import Any


def missing_name(name: str) -> str:
    """What to say about a name that may well exist in PyTorch."""
    return (
        f"teachgrad does not provide `{name}`. If PyTorch does, run the script on real PyTorch "
        "with `--engine torch`."
    )


def on_first_use(
    package: str, homes: Mapping[str, str], load_rest: Callable[[], None] = lambda: None
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """`__getattr__` and `__dir__` for `package`, which then imports its submodules when asked.

    `homes` gives the submodule in which a name is found. `load_rest` defines all other names.
    """
    members = vars(sys.modules[package])
    folders = members.get("__path__", ())

    def find(name: str) -> Any:
        is_module_name = folders and name.isidentifier() and not name.startswith("__")
        if name in homes:
            members[name] = getattr(importlib.import_module(f"{package}.{homes[name]}"), name)
        elif is_module_name and importlib.util.find_spec(f"{package}.{name}"):
            return importlib.import_module(f"{package}.{name}")
        elif name == "__all__" or not name.startswith("__"):
            load_rest()
        if name not in members:
            raise _lacking(package, name, sys._getframe(1))
        return members[name]

    def listing() -> list[str]:
        load_rest()
        modules = (each.name for each in pkgutil.iter_modules(folders))
        return sorted({*members, *homes, *(name for name in modules if name[0] != "_")})

    return find, listing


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
