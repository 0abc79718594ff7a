"""The prompt runs in a copy of the stopped process, so that no line can change the run.

    the script ── the prompt ── its spare

The spare is a copy of the prompt from before the current line. It takes over if that line ends the
prompt's process, and it ends both if the script's process has gone. A copy takes time, so there is
no spare while only watches have run: the script's process can then open the same prompt again.
"""

from __future__ import annotations

import os
import random
import select
import signal
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from teachgrad.debugger.live.prompt import Prompt


def can_fork(engine: str) -> bool:
    """A copy of a process cannot use the original's GPU."""
    if engine == "torch":
        return not import_module(engine).cuda.is_initialized()
    return "cupy" not in sys.modules


def serve_in_a_copy(open_prompt: Callable[[], Prompt]) -> None:
    """Returns when the prompt is closed."""
    was_lost = False
    while was_lost := _serve_once(open_prompt, was_lost):
        pass


def _serve_once(open_prompt: Callable[[], Prompt], was_lost: bool) -> bool:
    """Whether the prompt's process was ended, with no spare to take over."""
    script_gone, script_alive = os.pipe()
    prompt_gone, prompt_alive = os.pipe()
    pid = _fork()
    if pid == 0:
        os.close(script_alive)
        _be_the_prompt(open_prompt, was_lost, script_gone, prompt_alive)
    os.close(script_gone)
    os.close(prompt_alive)
    has_opened, has_closed = os.read(prompt_gone, 1), os.read(prompt_gone, 1)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)  # the spare, and whatever the user's lines have started
    with suppress(ChildProcessError):
        os.waitpid(pid, 0)
    os.close(script_alive)
    os.close(prompt_gone)
    return bool(has_opened and not has_closed)


def _be_the_prompt(
    open_prompt: Callable[[], Prompt], was_lost: bool, script_gone: int, prompt_alive: int
) -> NoReturn:
    try:
        os.setsid()
        sys.settrace(None)
        nowhere = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2):
            os.dup2(nowhere, descriptor)
        prompt = open_prompt()
        if prompt.scope.torch.__name__ == "torch":
            prompt.scope.torch.set_num_threads(1)  # a fork copies no threads, and OpenMP would wait
        if was_lost:
            prompt.report_lost_line()
        os.write(prompt_alive, b".")  # it has opened
        spare = _Spare(prompt, script_gone)
        try:
            prompt.serve(before_line=spare.ensure, after_line=spare.renew)
            spare.end()
        finally:
            os.write(prompt_alive, b".")  # it has closed
    finally:
        os._exit(0)


class _Spare:
    def __init__(self, prompt: Prompt, script_gone: int) -> None:
        self._prompt, self._script_gone = prompt, script_gone
        self._pid = self._prompt_alive = 0

    def ensure(self) -> bool:
        """Make one if there is none. The result is as for `renew`."""
        return False if self._pid else self.renew()

    def renew(self) -> bool:
        """Returns False in the prompt, or much later True in the spare that has taken its place."""
        self.end()
        has_taken_over = False
        while True:
            prompt_gone, prompt_alive = os.pipe()
            if pid := _fork():
                os.close(prompt_gone)
                self._pid, self._prompt_alive = pid, prompt_alive
                return has_taken_over
            os.close(prompt_alive)
            ended, _, _ = select.select([prompt_gone, self._script_gone], [], [])
            if self._script_gone in ended:
                os.killpg(0, signal.SIGKILL)
            os.close(prompt_gone)
            self._prompt.report_lost_line()
            has_taken_over = True

    def end(self) -> None:
        if self._pid:
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(self._pid, signal.SIGKILL)
                os.waitpid(self._pid, 0)
            os.close(self._prompt_alive)
            self._pid = 0


def _fork() -> int:
    state = random.getstate()
    with warnings.catch_warnings(action="ignore"):  # Python warns if there are other threads
        pid = os.fork()
    random.setstate(state)  # Python has seeded the copy anew
    return pid
