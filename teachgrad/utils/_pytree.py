"""Trees of tuples, lists and dicts, taken apart into their leaves and put together again."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from teachgrad.core.arrays.shapes import Size
from teachgrad.core.errors import user_error


@dataclass(frozen=True)
class TreeSpec:
    """The form of a tree. A leaf has no `type`."""

    type: Any = None
    keys: tuple[Any, ...] = ()  # of a dict
    children: tuple[TreeSpec, ...] = ()
    default_factory: Any = None  # of a defaultdict

    @property
    def num_leaves(self) -> int:
        return sum(child.num_leaves for child in self.children) if self.type else 1

    def build(self, leaves: Iterator[Any]) -> Any:
        if self.type is None:
            return next(leaves)
        items = [child.build(leaves) for child in self.children]
        if issubclass(self.type, dict):
            factory = [self.default_factory] * issubclass(self.type, defaultdict)
            return self.type(*factory, zip(self.keys, items, strict=True))
        return getattr(self.type, "_make", self.type)(items)  # a named tuple has `_make`


def tree_flatten(tree: Any) -> tuple[list[Any], TreeSpec]:
    if not isinstance(tree, tuple | list | dict) or isinstance(tree, Size):
        return [tree], TreeSpec()
    parts = [tree_flatten(item) for item in (tree.values() if isinstance(tree, dict) else tree)]
    keys, factory = (
        tuple(tree) if isinstance(tree, dict) else (),
        getattr(tree, "default_factory", None),
    )
    spec = TreeSpec(type(tree), keys, tuple([spec for _, spec in parts]), factory)
    return [leaf for leaves, _ in parts for leaf in leaves], spec


def tree_unflatten(leaves: Iterable[Any], treespec: TreeSpec) -> Any:
    return treespec.build(iter(leaves))


def tree_leaves(tree: Any) -> list[Any]:
    return tree_flatten(tree)[0]


def tree_map(func: Callable[..., Any], tree: Any, *rests: Any) -> Any:
    leaves, spec = tree_flatten(tree)
    others = [spread_over(rest, spec, whole=True) for rest in rests]
    if None in others:
        raise user_error(ValueError, "tree_map was given trees that differ in structure.")
    return tree_unflatten(map(func, leaves, *filter(None, others)), spec)


def spread_over(tree: Any, spec: TreeSpec, whole: bool = False) -> list[Any] | None:
    """A value of `tree` for each leaf of `spec`, or None if their forms do not fit.

    Unless it must be `whole`, `tree` may stop early: a leaf of it then serves a whole branch.
    """
    if not isinstance(tree, tuple | list | dict):
        return None if whole and spec.type else [tree] * spec.num_leaves
    is_dict = isinstance(tree, dict)
    if spec.type is None or is_dict != issubclass(spec.type, dict):
        return None
    if len(tree) != len(spec.children) or (is_dict and set(tree) != set(spec.keys)):
        return None
    leaves = []
    for key, child in zip(spec.keys or range(len(tree)), spec.children, strict=True):
        if (found := spread_over(tree[key], child, whole)) is None:
            return None
        leaves += found
    return leaves
