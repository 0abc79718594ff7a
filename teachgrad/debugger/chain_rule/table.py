"""The table of derivatives, read from formulas/*.toml. formulas/README.md describes its entries."""

from __future__ import annotations

import ast
import functools
import tomllib
from fnmatch import fnmatchcase
from importlib.resources import files
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")

_FOLDER = files("teachgrad.debugger.chain_rule") / "formulas"
_FAMILIES = ("pointwise", "reductions", "products", "moving", "layers")


class Entry(NamedTuple):
    """What the table says about one kind of node."""

    forward: str
    formulas: dict[str, str]  # by the name of the input, in the order of the node's edges
    where: dict[str, str]  # the parts of the formulas that have names of their own
    note: str
    reduces: bool  # its result lacks the dims of the setting `dim`, or all dims


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads((_FOLDER / f"{name}.toml").read_text("utf-8"))


@functools.cache
def entries() -> dict[str, Entry]:
    """By the name of the node. In a name, `?` and `*` are wildcards."""
    found = {}
    for family in _FAMILIES:
        for names, fields in _read(family).items():
            forward, note = fields.pop("forward"), fields.pop("note", "")
            where, reduces = fields.pop("where", {}), fields.pop("reduces", False)
            entry = Entry(forward, fields, where, note, reduces)
            found.update(dict.fromkeys(names.split(), entry))
    return found


@functools.lru_cache(1024)
def entry_for(node_name: str) -> Entry | None:
    return _look_up(entries(), node_name)


@functools.lru_cache(1024)
def tangent_formula_for(node_name: str) -> str:
    """Empty for a node whose backward formulas serve forward mode too, or that has none."""
    return _look_up(_tangent_formulas(), node_name) or ""


@functools.cache
def _tangent_formulas() -> dict[str, str]:
    return {name: text for names, text in _read("tangents").items() for name in names.split()}


def _look_up(table: dict[str, T], node_name: str) -> T | None:
    if node_name in table:
        return table[node_name]
    patterns = (name for name in table if "?" in name or "*" in name)
    return next((table[name] for name in patterns if fnmatchcase(node_name, name)), None)


@functools.cache
def wordings() -> dict[str, str]:
    """How a function is written, if not as `name(arguments)`."""
    return _read("wordings")


@functools.cache
def parsed(formula: str) -> ast.expr:
    return ast.parse(f"({formula})", mode="eval").body
