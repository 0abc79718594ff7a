"""Answers the debugger's questions at one step. No line of the user's can end it."""

from __future__ import annotations

import io
import os
import re
import signal
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from multiprocessing.connection import Connection
from typing import Any

from teachgrad.debugger.live import messages, pictures
from teachgrad.debugger.live.carrying import carry
from teachgrad.debugger.live.code import definitions_in, shows_none
from teachgrad.debugger.live.evaluation import error_text, evaluate
from teachgrad.debugger.live.messages import Answer
from teachgrad.debugger.live.scope import Scope

MAX_PRINTED = 2**24  # characters, as a loop may print for ever
_DOTTED_NAME = re.compile(r"(?:([^\W\d]\w*(?:\.\w+|\[[^\[\]()]*\])*)\.)?(\w*)$")


class _Printed(io.StringIO):
    def write(self, text: str) -> int:
        return super().write(text) if self.tell() < MAX_PRINTED else len(text)


class Prompt:
    def __init__(self, scope: Scope, debugger: Connection[Any, Any]) -> None:
        self.scope = scope
        self._debugger = debugger
        self._viewed: tuple[str, pictures.Viewed] | None = None

    def serve(
        self,
        before_line: Callable[[], bool] = lambda: False,
        after_line: Callable[[], object] = lambda: None,
    ) -> None:
        """Until the debugger closes the prompt. A line is skipped if `before_line()` is true."""
        sys.stdin, sys.breakpointhook = io.StringIO(), lambda *args, **kwargs: None
        _on_interrupt(signal.SIG_IGN)
        while not isinstance(request := self._debugger.recv(), messages.ClosePrompt):
            is_line = isinstance(request, messages.Evaluate) and not request.is_watch
            if is_line and before_line():
                continue
            self._debugger.send(messages.Busy(os.getpid()))
            answer = self._safely(request)
            self._debugger.send(answer)
            if is_line:
                after_line()
        self._debugger.send(request)

    def report_lost_line(self) -> None:
        self._debugger.send(Answer(error="That line was ended. All before it still holds."))

    def _safely(self, request: object) -> object:
        printed = _Printed()
        try:
            with redirect_stdout(printed), redirect_stderr(printed), _interruptible():
                answer = self._answer(request)
        except NameError as error:
            answer = Answer(error=error_text(error) + _hint_at_result(self.scope))
        except BaseException as error:
            answer = Answer(error=error_text(error))
        if isinstance(answer, Answer):
            return answer._replace(printed=printed.getvalue())
        return answer

    def _answer(self, request: object) -> object:
        scope = self.scope
        match request:
            case messages.Evaluate(code, is_watch=True):
                return Answer(pictures.one_line(evaluate(code, scope), scope.torch))
            case messages.Evaluate(code):
                self._viewed = None
                scope.definitions |= definitions_in(code)
                if (value := evaluate(code, scope)) is not None:
                    scope["_"] = value
                return Answer("" if value is None and not shows_none(code) else repr(value))
            case messages.View(code):
                if self._viewed is None or self._viewed[0] != code:
                    self._viewed = code, pictures.Viewed(evaluate(code, scope), scope.torch)
                return self._viewed[1].picture(request)
            case messages.Complete(text):
                return self._completions(text)
            case messages.ListNames():
                return messages.Names(list(scope.of_step), list(scope.kept))
            case messages.ListTensors(with_numbers):
                return pictures.summaries(scope, with_numbers)
            case messages.Carry():
                return carry(scope)
        raise ValueError(f"unknown request {request!r}")

    def _completions(self, text: str) -> list[str]:
        """Each way to go on with the name at the end of `text`, as the whole text."""
        found = _DOTTED_NAME.search(text)
        assert found is not None
        owner, start = found.groups()
        if owner:
            with warnings.catch_warnings(action="ignore"):
                value = evaluate(owner, self.scope)
            names = dir(value)
            if isinstance(value, self.scope.torch.nn.Module):
                names += [*value._parameters, *value._buffers, *value._modules]
        else:
            names = [*self.scope, *self.scope.visible, *dir(self.scope["__builtins__"])]
        fitting = {name for name in names if name.startswith(start) and name.isidentifier()}
        shown = [name for name in sorted(fitting) if start or not name.startswith("_")]
        return [text.removesuffix(start) + name for name in shown]


def _hint_at_result(scope: Scope) -> str:
    """The timeline calls a result by its variable, which is assigned only after the step."""
    name = next((name for name in ("output", "tensor") if name in scope.of_step), None)
    return f". The line may not have ended yet: this step's tensor is `{name}`." if name else ""


@contextmanager
def _interruptible() -> Iterator[None]:
    _on_interrupt(signal.default_int_handler)
    try:
        yield
    finally:
        _on_interrupt(signal.SIG_IGN)


def _on_interrupt(handler: Any) -> None:
    with suppress(ValueError):  # only the main thread may, and the step can be in another
        signal.signal(signal.SIGINT, handler)
