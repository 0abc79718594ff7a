"""`teachgrad.Run`: record a function, and call it again to ask about any step.

It needs no thread and no other process, so it works in a notebook and in a browser.
"""

from __future__ import annotations

import builtins
import io
import random
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from functools import cached_property
from importlib import import_module
from types import FrameType
from typing import IO, Any, TypeVar

import numpy

from teachgrad.debugger.capture.session import recording_of
from teachgrad.debugger.capture.settings import Settings
from teachgrad.debugger.live.changes import Changes, changes_between
from teachgrad.debugger.live.checking import Check
from teachgrad.debugger.live.errors import CannotReach
from teachgrad.debugger.live.evaluation import change, evaluate
from teachgrad.debugger.live.scope import Scope, frames_of, user_frames
from teachgrad.debugger.replay import Replay
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.reader import TraceFile
from teachgrad.debugger.trace.writer import scratch_file
from teachgrad.debugger.tracing import Trace, on_record

T = TypeVar("T")
Action = Callable[[Scope], object]


class _Leave(BaseException):
    """Ends a second run early. No `except Exception` of the function's catches it."""


class Run:
    """A recorded call of `function()`, which can be asked about any of its steps.

    Each question calls the function again, with the same random numbers and typed input, and checks
    it against the trace. So the function should make its own tensors and modules. `settings` are
    those of `teachgrad.record`.
    """

    def __init__(
        self, function: Callable[[], object], *, engine: str = "teachgrad", **settings: Any
    ) -> None:
        self._function, self._engine, self._settings = function, engine, Settings(**settings)
        self._recording_to = recording_of(engine)
        self._torch: Any = import_module(engine)
        self._random_state = _random_state(self._torch)
        self._typed: list[str] = []
        self._changes: tuple[events.Branch, ...] = ()  # what makes this run a branch
        self.result: Any = None  # what the function returned
        self.error: Exception | None = None  # or raised: the trace then ends in it
        file = scratch_file()
        with _noting_input(self._typed):
            self.result, self.error = self._call(file, {})
        self.trace = _trace_in(file)

    def eval(self, step: int, code: str) -> Any:
        """The value of `code` at that step, numbered as in `print(run.trace)`."""
        compile(code, "<prompt>", "exec")  # a typing error should not cost a run
        return self.at(step, lambda scope: evaluate(code, scope))

    def at(self, step: int, action: Callable[[Scope], T]) -> T:
        """Return `action(names)` at that step. The second run ends there."""
        answers: list[T] = []
        output = sys.stdout, sys.stderr

        def ask(scope: Scope) -> None:
            with redirect_stdout(output[0]), redirect_stderr(output[1]):
                answers.append(action(scope))
            raise _Leave

        self._again(step, ask, Check(self._lines()))
        return answers[0]

    def branch(self, step: int, code: str) -> Branch:
        """What if `code` had run at that step? The rest of the run is recorded with it."""
        compile(code, "<what if>", "exec")
        if self._changes and step <= self._changes[-1].step:
            raise ValueError(f"a branch of this one must come after step {self._changes[-1].step}")
        file, statement = scratch_file(), events.Branch(step, code)
        check = Check(self._lines(), file, statement, sources=self._settings.sources)
        branch = object.__new__(Branch)
        vars(branch).update(vars(self), original=self, _changes=(*self._changes, statement))
        vars(branch).pop("changes", None)
        try:
            branch.result, branch.error = self._again(step, lambda s: change(code, s), check)
            check.confirm()
        except BaseException:
            file.close()
            raise
        branch.trace = _trace_in(file)
        return branch

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self._title}: {self.trace!r}>"

    @property
    def _title(self) -> str:
        return str(getattr(self._function, "__name__", "a function"))

    def _lines(self) -> IO[bytes]:
        return io.BytesIO(b"".join(self.trace.replay.file.blocks()))

    def _again(self, step: int, action: Action, check: Check) -> tuple[Any, Exception | None]:
        """Call the function as before, and do `action` at `step` if it is still the same run."""
        steps = self.trace.replay.totals()[0]
        if not 1 <= step <= steps:
            raise ValueError(f"there is no step {step}: the run has steps 1 to {steps}")
        failures: list[BaseException] = []
        is_reached = False

        def arrive(scope: Scope) -> None:
            nonlocal is_reached
            is_reached = True
            try:
                check.confirm()
                check.stop_comparing()
                action(scope)
            except (Exception, SystemExit) as error:  # it must not look like the function's own
                failures.append(error)
                raise _Leave from None

        actions: dict[int, list[Action]] = {}
        for earlier in self._changes:
            actions[earlier.step] = [lambda scope, code=earlier.code: change(code, scope)]  # type: ignore[misc]
        actions.setdefault(step, []).append(arrive)
        outcome: tuple[Any, Exception | None] = None, None
        try:
            with self._as_the_first_time():
                outcome = self._call(check.file, actions)
        except _Leave:
            pass
        if failures:
            raise failures[0]
        if not is_reached:
            check.confirm()
            raise CannotReach(f"the second run ended before step {step}")
        if check.caveat:
            warnings.warn(check.caveat, RuntimeWarning, stacklevel=3)
        return outcome

    def _call(
        self, file: IO[bytes], actions: Mapping[int, list[Action]]
    ) -> tuple[Any, Exception | None]:
        """Record one call. Every run goes through here, so that all have the same steps."""
        here = sys._getframe()
        own_frame: list[FrameType] = []  # the function's, whose variables outlast it for the end
        returned: dict[str, Any] = {}

        def on_step(event: events.Event, objects: Mapping[str, Any]) -> None:
            if not own_frame:
                own_frame.extend(user_frames(below=here)[-1:])
            for action in actions.get(event.step, ()):
                frames = user_frames(below=here) or frames_of(sys.exception()) or own_frame
                outermost = getattr(self._function, "__globals__", {})
                action(Scope(self._engine, event, {**objects, **returned}, frames, outermost))

        for listener in on_record:
            listener(None)
        try:
            with self._recording_to(file, self._settings, self._title) as recorder:
                recorder.on_step = on_step
                returned["result"] = self._function()
        except Exception as error:
            if "recorder" not in locals():  # the recording could not begin
                raise
            return None, error
        finally:
            own_frame.clear()
        return returned["result"], None

    @contextmanager
    def _as_the_first_time(self) -> Iterator[None]:
        """A second run prints nothing, and leaves the caller's random numbers as they were."""
        torch = self._torch
        with ExitStack() as stack:
            stack.callback(_set_random_state, torch, _random_state(torch))
            _set_random_state(torch, self._random_state)
            stack.enter_context(torch.set_grad_enabled(self._random_state["grad mode"]))
            stack.enter_context(_replaying_input(self._typed))
            stack.enter_context(redirect_stdout(io.StringIO()))
            stack.enter_context(redirect_stderr(io.StringIO()))
            stack.enter_context(_removing_hooks_if_left(self._engine))
            yield


class Branch(Run):
    """A run in which a statement was put in at one step. It can be asked like any other."""

    original: Run

    @cached_property
    def changes(self) -> Changes:
        """The first difference from the original, and which gradients changed."""
        return changes_between(self.original.trace.replay, self.trace.replay)


def _trace_in(file: IO[bytes]) -> Trace:
    file.seek(0)
    replay = Replay(TraceFile(file, "the recording"))
    replay.wait_until_indexed()
    return Trace(replay)


def _random_state(torch: Any) -> dict[str, Any]:
    return {
        "torch": torch.get_rng_state(),
        "numpy": numpy.random.get_state(),
        "random": random.getstate(),
        "grad mode": torch.is_grad_enabled(),
    }


def _set_random_state(torch: Any, state: dict[str, Any]) -> None:
    torch.set_rng_state(state["torch"])
    numpy.random.set_state(state["numpy"])
    random.setstate(state["random"])


@contextmanager
def _replacing(owner: object, name: str, value: object) -> Iterator[None]:
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)


@contextmanager
def _noting_input(typed: list[str]) -> Iterator[None]:
    ask = builtins.input

    def ask_and_note(prompt: object = "", /) -> str:
        typed.append(ask(prompt))
        return typed[-1]

    with _replacing(builtins, "input", ask_and_note):
        yield


@contextmanager
def _replaying_input(typed: list[str]) -> Iterator[None]:
    lines = list(typed)

    def answer(prompt: object = "", /) -> str:
        if not lines:
            raise EOFError("nothing more was typed in the first run")
        return lines.pop(0)

    with _replacing(builtins, "input", answer):
        yield


@contextmanager
def _removing_hooks_if_left(engine: str) -> Iterator[None]:
    """A run that ends early never gets to its `handle.remove()`, and a global hook would stay."""
    handle_type = import_module(f"{engine}.utils.hooks").RemovableHandle
    initialise, handles = handle_type.__init__, []

    def initialise_and_note(handle: Any, *args: Any, **kwargs: Any) -> None:
        initialise(handle, *args, **kwargs)
        handles.append(handle)

    try:
        with _replacing(handle_type, "__init__", initialise_and_note):
            yield
    except BaseException:
        for handle in handles:
            handle.remove()
        raise
