"""What the probe leaves in PyTorch's tables of hooks, and how it takes all that out again."""

from __future__ import annotations

import copy
import operator
import weakref
from collections.abc import Callable
from types import CellType
from typing import TYPE_CHECKING, Any, SupportsIndex

from torch.compiler import is_dynamo_compiling

from teachgrad.debugger.capture.pytorch import internals
from teachgrad.debugger.capture.pytorch.internals import Table

if TYPE_CHECKING:
    from teachgrad.debugger.capture.pytorch.graph import NodeInfo
    from teachgrad.debugger.capture.pytorch.hooks import WrappedRegistration

INTERNAL_KEY = -1  # the key of the probe's own hook. Handles count from 0, and so keep their ids


class Watched:
    """Stands in for a hook. To whoever inspects, copies or pickles it, it is that hook."""

    __slots__ = ("__weakref__", "watched_as", "watched_function")

    watched_as: WrappedRegistration
    watched_function: Any

    def __init__(self, function: Any, registration: WrappedRegistration) -> None:
        object.__setattr__(self, "watched_function", function)
        object.__setattr__(self, "watched_as", registration)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if is_dynamo_compiling():
            return self.watched_function(*args, **kwargs)
        probe = self.watched_as.probe
        if probe.recorder.skipping:
            return self.watched_function(*args, **kwargs)
        span = probe.hooks.begin(self, args)
        try:
            returned = self.watched_function(*args, **kwargs)
        except BaseException as error:
            probe.spans.fail(span, error)
            raise
        if span is not None:
            probe.hooks.end(self.watched_as, span, args, returned)
        return returned

    @property  # type: ignore[misc]
    def __class__(self) -> Any:  # `prune` and `weight_norm` find their hooks with `isinstance`
        return self.watched_function.__class__

    def __getattr__(self, name: str) -> Any:
        return getattr(self.watched_function, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self.watched_function, name, value)

    def __eq__(self, other: object) -> bool:
        return bool(self.watched_function == unwatched(other))

    def __hash__(self) -> int:
        return hash(self.watched_function)

    def __repr__(self) -> str:
        return repr(self.watched_function)

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return copy.deepcopy(self.watched_function, memo)

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return operator.getitem, ((self.watched_function,), 0)


class InternalHook:
    """A hook that the probe has added for itself. It returns no replacement."""

    __slots__ = ("_report", "info")

    def __init__(self, report: Callable[..., object], info: NodeInfo) -> None:
        self._report = report
        self.info = info

    def __call__(self, *args: Any) -> None:
        self._report(self.info, *args)

    def __reduce__(self) -> tuple[Any, ...]:  # a copied handle takes its table along
        return type(None), ()


def unwatched(hook: Any) -> Any:
    return hook.watched_function if type(hook) is Watched else hook


def multi_grad_cell(hook: Any) -> CellType | None:
    """If `hook` is a tensor hook that serves a multi-grad hook: the variable that holds that."""
    prefix, variable = internals.MULTI_GRAD
    code = getattr(hook, "__code__", None)
    if code is None or not str(getattr(code, "co_qualname", "")).startswith(prefix):
        return None
    cell: CellType = hook.__closure__[code.co_freevars.index(variable)]
    return cell


class Tables:
    def __init__(self) -> None:
        self._touched: dict[int, weakref.ref[Table]] = {}
        self._sweep_at = 4096

    def put(self, table: Table, key: int, hook: Any) -> None:
        table[key] = hook
        if type(table) is dict:  # it takes no weak reference. Its stand-ins will only pass calls on
            return
        self._touched[id(table)] = weakref.ref(table)
        if len(self._touched) > self._sweep_at:
            for address, reference in list(self._touched.items()):
                if reference() is None:
                    self._touched.pop(address, None)
            self._sweep_at = 2 * len(self._touched) + 4096

    def restore(self) -> None:
        for table in filter(None, [each() for each in list(self._touched.values())]):
            for key, hook in list(table.items()):
                if type(hook) is InternalHook:
                    del table[key]
                    continue
                table[key] = hook = unwatched(hook)
                if type(hook) is internals.BoundHook:
                    hook.hook = unwatched(hook.hook)
                elif cell := multi_grad_cell(hook):
                    cell.cell_contents = unwatched(cell.cell_contents)
