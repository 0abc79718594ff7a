"""What the parts of the probe share: the guard around their methods, and patching PyTorch."""

from __future__ import annotations

import functools
from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from torch.compiler import is_compiling, is_dynamo_compiling

from teachgrad.debugger.capture.pytorch import internals
from teachgrad.debugger.capture.pytorch.frames import pause_tracing, resume_tracing, thread_state

if TYPE_CHECKING:
    from teachgrad.debugger.capture.pytorch.probe import Probe

P = ParamSpec("P")
R = TypeVar("R")
PartT = TypeVar("PartT", bound="Part")
Function = Callable[..., Any]


class Part:
    def __init__(self, probe: Probe) -> None:
        self.probe = probe
        self.recorder = probe.recorder
        self.ids = probe.ids
        self.builder = probe.builder


def guarded(
    method: Callable[Concatenate[PartT, P], R],
) -> Callable[Concatenate[PartT, P], R | None]:
    """For each way into the probe: if it fails, the recording ends, and the program goes on.

    The program's trace function and `__torch_function__` overrides see none of what is done there.
    """

    @functools.wraps(method)
    def observe(part: PartT, /, *args: P.args, **kwargs: P.kwargs) -> R | None:
        recorder = part.recorder
        if recorder.stopped:
            return None
        if holds := recorder.on_step is not None:
            recorder.hold_steps()
        thread = thread_state()
        try:
            pause_tracing(thread)
            if is_compiling() or internals.is_jit_tracing():  # a compiler's trial run
                return None
            with internals.no_function_overrides():
                return method(part, *args, **kwargs)
        except Exception as error:
            recorder.fail(error)
            return None
        finally:
            resume_tracing(thread)
            if holds:
                recorder.release_steps()

    return observe


class Patches(ExitStack):
    """Replacements for PyTorch's attributes, which end with the `with` block."""

    def replace(self, owner: Any, name: str, new: Any) -> None:
        old = vars(owner).get(name)  # None if it is inherited
        setattr(owner, name, new)

        def restore() -> None:
            if vars(owner).get(name) is not new:  # the program has put its own on top
                return
            if old is None:
                delattr(owner, name)
            else:
                setattr(owner, name, old)

        self.callback(restore)

    def around(self, owner: Any, name: str, instead: Function) -> None:
        """A call of the function becomes `instead(function, *args, **kwargs)`."""
        function = getattr(owner, name)

        @functools.wraps(function)
        def patched(*args: Any, **kwargs: Any) -> Any:
            if is_dynamo_compiling():
                return function(*args, **kwargs)
            return instead(function, *args, **kwargs)

        is_static = isinstance(vars(owner).get(name), staticmethod)
        self.replace(owner, name, staticmethod(patched) if is_static else patched)
