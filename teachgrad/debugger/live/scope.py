"""The names that code can use at a step: the program's variables, and the step's own objects."""

from __future__ import annotations

import builtins
import ctypes
import inspect
import sys
import traceback
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from types import FrameType
from typing import Any

from teachgrad._frames import origin_of
from teachgrad.debugger.replay.hook_kinds import kind_of
from teachgrad.debugger.trace import events

SAVED_PREFIX = "_raw_saved_"


class Scope(dict[str, Any]):
    """The globals of the user's code at a step. It holds only what that code has assigned.

    Where the step and the program have the same name for two things, the one that is further from
    the step gets a trailing underscore: `grads` and `grads_`.
    """

    def __init__(
        self,
        engine: str,
        event: events.Event,
        objects: Mapping[str, Any],
        frames: Sequence[FrameType],
        outermost: Mapping[str, Any],
    ) -> None:
        """`objects` come from the recorder. `frames` are the user's, from the innermost out."""
        super().__init__(__builtins__=builtins, __name__="__main__")
        self.torch: Any = import_module(engine)
        self.kept: dict[str, Any] = {}  # copies of what was assigned at earlier steps
        self.definitions: dict[str, str] = {}  # the source of the imports and functions here
        self._places = _places(frames)
        variables = [variables for _, variables in self._places]
        arguments: dict[str, Any] = {}
        if isinstance(event, events.Firing) and "function" in objects:
            arguments = _arguments_by_name(objects["function"], objects["args"])
            variables = [_closure_of(objects["function"]), *variables]
        self.program: ChainMap[str, Any] = ChainMap(*variables, outermost)  # type: ignore[arg-type]
        self.of_step = arguments
        is_at_node = isinstance(event, events.Visit | events.Ran | events.Captured)
        for name, value in _step_objects(engine, event, objects).items():
            if name in arguments:
                continue
            if name not in self.program:
                self.of_step[name] = value
            elif is_at_node:
                self.of_step |= {name: value, f"{name}_": self.program[name]}
            else:
                self.of_step[f"{name}_"] = value
        self.visible = ChainMap(self.of_step, self.program, self.kept, {"torch": self.torch})

    def __missing__(self, name: str) -> Any:
        return self.visible[name]

    def assigned(self) -> dict[str, Any]:
        return {name: value for name, value in self.items() if not name.startswith("__")}

    def set_variable(self, name: str, value: Any) -> None:
        """Assign to the program's own variable, in the frame that has it."""
        for frame, variables in self._places:
            if name in variables:
                variables[name] = value
                if variables is not frame.f_globals and sys.version_info < (3, 13):
                    # Until Python 3.13 a function's `f_locals` is a copy.
                    ctypes.pythonapi.PyFrame_LocalsToFast(ctypes.py_object(frame), 0)
                return
        raise NameError(f"`{name}` is not a variable of a running function, so it cannot be set")


class SavedTensors(Mapping[str, Any]):
    """What a node saved, as `saved.self` or `saved["self"]`. It is unpacked when asked for."""

    def __init__(self, node: Any) -> None:
        self._node = node

    def __iter__(self) -> Iterator[str]:
        names = [name for name in dir(self._node) if name.startswith(SAVED_PREFIX)]
        return iter([name.removeprefix(SAVED_PREFIX) for name in names])

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __getitem__(self, name: str) -> Any:
        if name not in list(self):
            raise KeyError(f"{self._node.name()} saves {', '.join(self) or 'nothing'}, not {name}")
        if hasattr(type(self._node), "saved_tensors"):  # a custom Function
            return self._node.saved_tensors
        return getattr(self._node, f"_saved_{name}")

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            return self[name]
        except KeyError as error:
            raise AttributeError(*error.args) from None

    def __dir__(self) -> list[str]:
        return list(self)

    def __repr__(self) -> str:
        return repr(dict(self))


def user_frames(below: FrameType | None = None) -> list[FrameType]:
    """The running frames of the user's code, innermost first. Those above `below` are left out."""
    frames, frame = [], inspect.currentframe()
    while frame is not None and frame is not below:
        frames.append(frame)
        frame = frame.f_back
    return _users(frames)


def frames_of(error: BaseException | None) -> list[FrameType]:
    """The frames of the user's code that `error` has passed through, innermost first."""
    passed = traceback.walk_tb(error.__traceback__ if error else None)
    return _users([frame for frame, _ in passed][::-1])


def _users(frames: list[FrameType]) -> list[FrameType]:
    return [frame for frame in frames if origin_of(frame.f_code.co_filename) == "user"]


def _places(frames: Sequence[FrameType]) -> list[tuple[FrameType, Any]]:
    """Python's own order for the innermost frame, and then the same for each of its callers."""
    return [(frame, each) for frame in frames for each in (frame.f_locals, frame.f_globals)]


def _arguments_by_name(function: Any, args: Sequence[Any]) -> dict[str, Any]:
    """The parameters of a hook that is about to be called."""
    try:
        bound = inspect.signature(function).bind(*args)
    except (TypeError, ValueError):  # the call is about to fail, or the hook is built in
        return {}
    bound.apply_defaults()
    owner = {"self": function.__self__} if inspect.ismethod(function) else {}
    return owner | dict(bound.arguments)


def _closure_of(function: Any) -> dict[str, Any]:
    """The variables that a hook has from the function in which it was defined."""
    variables = {}
    if inspect.isfunction(function):
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        for name, cell in cells:
            with suppress(ValueError):  # not assigned yet
                variables[name] = cell.cell_contents
    return variables


def _step_objects(engine: str, event: events.Event, objects: Mapping[str, Any]) -> dict[str, Any]:
    names = dict(objects)
    if isinstance(event, events.Firing) and "function" in objects:
        names = _documented_arguments(objects["kind"], objects["args"])
        for name in ("grad_output", "grad_outputs"):
            if name in names:
                names["grads"] = names[name]
        if objects["kind"] == "tensor":
            names["grads"] = (names["grad"],)
    if "grads" in names:
        names["grads"] = grads = tuple(names["grads"])
        names.setdefault("grad", next((each for each in grads if each is not None), None))
    if names.get("outputs"):
        names["output"] = names["outputs"][0]
    if names.get("tangents"):
        names["tangent"] = names["tangents"][0]
    if (node := names.get("node") or _running_node(engine)) is not None:
        names |= {"node": node, "saved": SavedTensors(node)}
    return names


def _documented_arguments(kind: str, args: Sequence[Any]) -> dict[str, Any]:
    """A hook's arguments as PyTorch's manual calls them."""
    names = kind_of(kind).parameters.split()
    if len(args) < len(names):
        names = [name for name in names if not name.startswith("[")]
    return {name.strip("[]"): value for name, value in zip(names, args, strict=False)}


def _running_node(engine: str) -> Any:
    if engine == "torch":
        return import_module("teachgrad.debugger.capture.pytorch.internals").running_node()
    task = import_module("teachgrad.core.engine.modes").state.task
    return task and task.current
