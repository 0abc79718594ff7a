"""Following the user's code with `sys.settrace`.

That tells which expression made each node, and shows each tensor as it is stored in a variable.
It also sees the calls that pass through nothing replaceable: `forward` and an optimizer's `step`.
"""

from __future__ import annotations

import inspect
import sys
import threading
from collections.abc import Callable
from functools import partial
from types import FrameType
from typing import TYPE_CHECKING, Any, cast

import torch

from teachgrad._frames import origin_of
from teachgrad.debugger.capture.pytorch import internals
from teachgrad.debugger.capture.pytorch.frames import (
    CodeInfo,
    arguments_of,
    instruction_at,
    variables_of,
)
from teachgrad.debugger.capture.pytorch.graph import is_node, tensors_in
from teachgrad.debugger.capture.pytorch.part import Part, guarded
from teachgrad.debugger.capture.recorder import Span

if TYPE_CHECKING:
    from teachgrad.debugger.capture.pytorch.probe import Probe

Tracer = Callable[[FrameType, str, Any], Any]

# Following costs time, so code that has nothing to do with the graph is let go after so many runs:
# a line is no longer followed instruction by instruction, and a function not at all.
IDLE_RUNS_OF_A_LINE = 20
IDLE_CALLS_OF_A_FUNCTION = 1000
ERRORS = (RuntimeError, ValueError, TypeError, LookupError)  # not StopIteration and its like
STEP_WRAPPER = internals.RUNS_STEP.rpartition(".")[2]


class LineProbe(Part):
    def __init__(self, probe: Probe) -> None:
        super().__init__(probe)
        self._code_infos: dict[int, CodeInfo] = {}
        self._is_following = False

    def start(self) -> None:
        """Unless a debugger or a coverage tool has taken `sys.settrace`."""
        if sys.gettrace() is not None and not self._is_following:
            return
        tracer, self._is_following = self._frame_starts, True
        running = _user_frames()
        sys._getframe().f_trace_opcodes = True  # Python 3.12 has to hear of this before `settrace`
        threading.settrace(threading.gettrace() or tracer)
        sys.settrace(tracer)
        for frame in running:
            frame.f_trace = self._follower(frame)
            frame.f_trace_opcodes = True

    def stop(self) -> None:
        if not self._is_following:
            return
        tracer, self._is_following = self._frame_starts, False
        if threading.gettrace() == tracer:
            threading.settrace(None)
        if sys.gettrace() in (tracer, None):  # else the program has started a debugger
            sys.settrace(None)
            for frame in _user_frames():
                frame.f_trace, frame.f_trace_opcodes = None, False

    def follow_this_thread(self) -> None:
        """`threading.settrace` does not reach a thread that PyTorch has started."""
        if self._is_following and sys.gettrace() is None:
            sys.settrace(self._frame_starts)

    def _frame_starts(self, frame: FrameType, event: str, _: Any) -> Tracer | None:
        """Python calls this for every call of any function, so it has to be quick to say no."""
        code = frame.f_code
        if self.recorder.stopped or not self._is_following:
            sys.settrace(None)
            return None
        follower = self._follower(frame) if origin_of(code.co_filename) == "user" else None
        if self.recorder.skipping:
            return follower
        if (awaited := self.probe.modules.awaited) and code in awaited.values():
            self._awaited_forward_starts(frame)
        if code.co_name == "forward":
            return self._if_direct(frame, follower) or follower
        if code.co_name == STEP_WRAPPER and code.co_qualname == internals.RUNS_STEP:
            return self._step_starts(frame)
        return follower

    # The user's lines

    def _follower(self, frame: FrameType) -> Tracer | None:
        code, hooks, numbering = frame.f_code, self.probe.hooks, self.probe.graph.numberings.own
        code_info = self._code_infos.get(id(code)) or self._code_infos.setdefault(
            id(code), CodeInfo(code)
        )
        code_info.idle_calls += 1
        if code_info.idle_calls > IDLE_CALLS_OF_A_FUNCTION:
            return None
        stores, idle_runs, number = (
            code_info.stores,
            code_info.idle_runs,
            internals.next_sequence_number,
        )
        if number() != numbering.next:
            self._note_callers_nodes(frame)
        offset, line = frame.f_lasti, frame.f_lineno

        def follow(frame: FrameType, event: str, detail: Any) -> Tracer:
            nonlocal offset, line
            done, offset = offset, frame.f_lasti
            stored = done != offset and stores.get(done)
            matters = stored or number() != numbering.next or hooks.new_globals
            if matters and self._instruction_done(frame, done, stored or ""):
                code_info.idle_calls = idle_runs[line] = 0
            if event == "line":
                line = frame.f_lineno
                idle_runs[line] = runs = idle_runs[line] + 1
                frame.f_trace_opcodes = runs <= IDLE_RUNS_OF_A_LINE
            elif event == "exception" and issubclass(detail[0], ERRORS):
                self._raised(frame, detail[1], detail[2])
            return follow

        return follow

    @guarded
    def _note_callers_nodes(self, frame: FrameType) -> None:
        self.probe.graph.note_new_nodes(self.recorder.places.around(frame.f_back))

    @guarded
    def _instruction_done(self, frame: FrameType, offset: int, stored: str) -> bool:
        """Returns whether it had to do with the graph."""
        probe, graph = self.probe, self.probe.graph
        # Taking a place puts its file in the trace, and most code has nothing to do with tensors.
        place = partial(self.recorder.places.at, frame, offset)
        is_busy: bool = internals.next_sequence_number() != graph.numberings.own.next
        if is_busy:
            graph.note_new_nodes(place())
        probe.hooks.catch_up()
        value = variables_of(frame).get(stored, frame.f_globals.get(stored)) if stored else None
        if issubclass(type(value), torch.Tensor):
            probe.gradients.stored(cast(torch.Tensor, value), place())
        if self.recorder.skipping:
            graph.numberings.own.next = internals.next_sequence_number()
            return False
        if is_node(value):
            graph.declare([value])
        if any(tensor.requires_grad for tensor in tensors_in([value])):
            probe.spans.catch_up(value)
            return True
        return is_busy

    @guarded
    def _raised(self, frame: FrameType, error: Exception, link: Any) -> None:
        """An error of PyTorch's is a step, even if the program catches it."""
        is_new = link is None or link.tb_next is None
        while link is not None and link.tb_next is not None:
            link = link.tb_next
        is_from_c = is_new and not instruction_at(frame).startswith(("RAISE", "RERAISE"))
        if is_from_c and isinstance(error, RuntimeError):  # Python's builtins raise other kinds
            self.builder.console.forget_error()
        elif is_new or origin_of(link.tb_frame.f_code.co_filename) != "engine":
            return
        self.builder.console.raised(error)

    # Calls

    @guarded
    def _awaited_forward_starts(self, frame: FrameType) -> None:
        awaited, span, caller = self.probe.modules.awaited, self.recorder.thread.span, frame.f_back
        if span and awaited.get(span) is frame.f_code and caller and _calls_forward(caller):
            del awaited[span]
            variables = variables_of(caller)
            self.probe.modules.forward_starts(span, variables["args"], variables["kwargs"])

    @guarded
    def _if_direct(self, frame: FrameType, follower: Tracer | None) -> Tracer | None:
        if frame.f_back and _calls_forward(frame.f_back):
            return None
        args, kwargs = arguments_of(frame)
        if not args or not issubclass(type(args[0]), torch.nn.Module) or _is_generator(frame):
            return None
        if self.builder.modules.is_being_called(args[0]):
            return None  # through a decorator, or `super()`
        span = self.probe.modules.begin(args[0], args[1:], kwargs, caller=frame.f_back)
        return None if span is None else self._until_return(frame, span, follower)

    @guarded
    def _step_starts(self, frame: FrameType) -> Tracer | None:
        begun = self.probe.optimizers.begin(arguments_of(frame)[0][0])
        return begun and self._until_return(frame, begun[0], None, begun[1])

    def _until_return(
        self,
        frame: FrameType,
        span: Span,
        follower: Tracer | None,
        instead_of_result: Callable[[], None] | None = None,
    ) -> Tracer:
        """End `span` when `frame` does."""
        errors: list[BaseException] = []
        frame.f_trace_lines = follower is not None

        def wait(frame: FrameType, event: str, detail: Any) -> Tracer:
            if follower:
                follower(frame, event, detail)
            if event == "exception":
                errors[:] = [detail[1]]
            elif event == "return":
                if errors and not instruction_at(frame).startswith("RETURN"):
                    self.probe.spans.fail(span, errors[0])
                elif instead_of_result:
                    instead_of_result()
                    self.probe.spans.end(span, None)
                else:
                    self.probe.spans.end(span, detail)
                errors.clear()
            return wait

        return wait


def _calls_forward(frame: FrameType) -> bool:
    return frame.f_code.co_qualname in internals.CALLS_FORWARD


def _is_generator(frame: FrameType) -> bool:
    return bool(frame.f_code.co_flags & (inspect.CO_GENERATOR | inspect.CO_COROUTINE))


def _user_frames() -> list[FrameType]:
    frames, frame = [], sys._getframe(1).f_back
    while frame is not None:
        if origin_of(frame.f_code.co_filename) == "user":
            frames.append(frame)
        frame = frame.f_back
    return frames
