"""A recorded run of a script, and the processes that repeat it in order to answer questions."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, Self, TypeAlias

from teachgrad.debugger.live import messages
from teachgrad.debugger.live.errors import CannotReach, Departed
from teachgrad.debugger.live.messages import END, Answer, Plan, Stopped
from teachgrad.debugger.live.process import Process
from teachgrad.debugger.replay import Replay
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.reader import TraceFile

# `starting.start` for one job: from seeds, typed text and whether it is unseen, to a process.
Start: TypeAlias = Callable[[Mapping[str, int], str | None, bool], Process]


class Session:
    """Any thread may ask, and they take turns. `interrupt` and `close` never wait."""

    def __init__(self, start: Start, replay: Replay, plan: Plan | None = None) -> None:
        """`plan` has the statements that make this run a branch."""
        self.replay = replay
        self.on_progress: Callable[[int, int], object] = lambda step, target: None
        self.carried = b""  # the names that were assigned at the prompt
        self.dropped: list[str] = []  # and those that the last move had to leave behind
        self.caveat = ""
        self.keeps_a_spare = False  # a process that has loaded the engine, and waits to be needed
        self._start, self._plan = start, plan or Plan()
        self._recording: Process | None = None  # the first run, while it stands at a breakpoint
        self._second: Process | None = None
        self._spare: Process | None = None
        self._in_use: Process | None = None
        self._departure: Departed | None = None
        self._has_new_names = False
        self._is_closed = False
        self._turn = threading.RLock()

    # The first run

    @classmethod
    def record(cls, start: Start, name: str, like: Session | None = None) -> Self:
        """Run the script at the terminal, to its end or to a `breakpoint()`."""
        seeds, typed = (like.replay.header.seeds, like.typed or None) if like else ({}, None)
        process = start(seeds, typed, False)
        try:
            process.begin(Plan(records=True, stops_at_breakpoints=True, stops_at_end=False))
            session = cls(start, _record_on(process, END, name))
        except BaseException:
            process.close()
            raise
        session._recording = process if process.stop else None
        return session

    @property
    def is_unfinished(self) -> bool:
        """Whether the script still stands at the trace's last step."""
        return self._recording is not None and self._recording.can_reach(END)

    def record_on(self, step: int) -> None:
        """Let an unfinished run go on to `step`, the next `breakpoint()` or its end."""
        with self._turn:
            assert self._recording is not None
            self.close_prompt()
            self.replay = _record_on(self._recording, step, self.replay.file.name)
            vars(self).pop("typed", None)
            self._close_second_runs()  # they know only the shorter trace

    @cached_property
    def typed(self) -> str:
        return typed_in(self.replay)

    # Questions

    def needs_a_run(self, step: int) -> bool:
        """Whether a question about `step` would start the script again."""
        return self._process_for(step) is None

    def ask(self, step: int, request: object) -> Any:
        """The prompt's answer to one of `messages`, at that step."""
        with self._turn:
            process = self._go(step)
            is_line = isinstance(request, messages.Evaluate) and not request.is_watch
            self._has_new_names |= is_line
            return process.ask(request, self.carried)

    def eval(self, step: int, code: str) -> Answer:
        answer: Answer = self.ask(step, messages.Evaluate(code))
        return answer

    def branch(self, step: int, code: str, name: str = "the branch") -> Session:
        """Run `code` at that step of a new run, and record the rest. It waits at its last step."""
        with self._turn:
            earlier = self._plan
            if earlier.changes and step <= earlier.changes[-1].step:
                raise CannotReach(
                    f"this branch begins at step {earlier.changes[-1].step}. Go past that"
                )
            self.close_prompt()
            plan = Plan(
                changes=(*earlier.changes, events.Branch(step, code)),
                carried=(*earlier.carried, self.carried),
            )
            process = self._begin(plan._replace(records=True))
            try:
                self._run(process, END, shown_target=self.replay.totals()[0])
                if process.changes_made < len(plan.changes):
                    raise CannotReach(f"the run ended before step {step}")
                replay = Replay(TraceFile.copy_of(process.child.trace, name))
                replay.wait_until_indexed()
            except BaseException:
                process.close()
                raise
            self._in_use = None
            branch = Session(self._start, replay, plan)
            branch._second, branch.on_progress = process, self.on_progress
            return branch

    def close_prompt(self) -> None:
        """Undo all that lines have done to the prompt's copy. The names they assigned are kept."""
        with self._turn:
            process = self._in_use
            if process and process.stop and process.has_prompt:
                carried = process.ask(messages.Carry()) if self._has_new_names else None
                if isinstance(carried, messages.Carried):
                    self.carried, self.dropped = carried
                process.close_prompt()
            self._has_new_names = False

    def prepare(self) -> None:
        """Have a process load the engine now. None of the script's code runs until it is asked."""
        if self._spare is None and not self._is_closed:
            self._spare = self._start(self.replay.header.seeds, self.typed, True)
            if self._is_closed:  # meanwhile, by another thread
                self._spare.close()

    def interrupt(self) -> None:
        if process := self._in_use:
            process.interrupt()

    def close(self) -> None:
        self._is_closed = True
        self._close_second_runs()
        for process in (self._recording, self._in_use):
            if process:
                process.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # Getting to a step

    def _process_for(self, step: int) -> Process | None:
        first, second = self._recording, self._second
        if first and first.stop and first.stop.step == step and first.stop.can_go_on:
            return first
        return second if second and second.can_reach(step) else None

    def _go(self, step: int) -> Process:
        if self._in_use and self._in_use.step != step:
            self.close_prompt()
        process = self._process_for(step)
        if process is None:
            if self._departure and step >= self._departure.step:
                raise self._departure
            if self._second:
                self._second.close()
            process = self._second = self._begin(self._plan)
        stop = self._run(process, step, shown_target=step)
        if stop.step != step:
            raise CannotReach(f"the second run has no step {step}: it ends at step {stop.step}")
        self.caveat = stop.caveat
        return process

    def _begin(self, plan: Plan) -> Process:
        self.prepare()
        process, self._spare = self._spare, None
        if process is None or self._is_closed:
            raise CannotReach("the debugger is closing")
        self._in_use = process
        process.begin(plan, self.replay)
        return process

    def _run(self, process: Process, step: int, shown_target: int) -> Stopped:
        self._in_use = process
        try:
            stop = process.go(step, lambda reached: self.on_progress(reached, shown_target))
        except Departed as departure:
            self._departure = departure
            raise
        if stop is None:
            process.close()
            raise CannotReach(f"the second run's process ended after step {process.step}")
        if self.keeps_a_spare:
            self.prepare()
        return stop

    def _close_second_runs(self) -> None:
        for process in (self._second, self._spare):
            if process:
                process.close()
        self._second = self._spare = None


def typed_in(replay: Replay) -> str:
    """All that the recorded program read from the keyboard."""
    replay.wait_until_indexed()
    file, texts = replay.file, []
    for index in range(len(file.extents)):
        found = file.events_with(index, b'"typed"')
        texts += [event.text for event in found if isinstance(event, events.Typed)]
    return "".join(texts)


def _record_on(process: Process, step: int, name: str) -> Replay:
    if process.go(step) is not None:
        return Replay(TraceFile.copy_of(process.child.trace, name))
    try:
        status = process.child.wait()
        if not process.child.trace.exists():
            raise CannotReach(f"{name} ended with status {status} before anything was recorded.")
        return Replay(TraceFile.copy_of(process.child.trace, name))
    finally:
        process.close()
