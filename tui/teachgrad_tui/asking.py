"""The moves that ask a question first: search, filter, breakpoints and origins."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from teachgrad.debugger.replay import Replay
from teachgrad.debugger.replay.numbers import brief
from teachgrad.debugger.replay.origins import links, producer_of
from teachgrad.debugger.trace.values import TensorValue
from teachgrad.debugger.views import navigation
from teachgrad.debugger.views.navigation import Breakpoint, Search
from teachgrad.debugger.views.values import entries
from teachgrad_tui.cursor import Cursor
from teachgrad_tui.dialogs import Menu, Prompt

Choice = tuple[str, Callable[[], object]]


class AskingCursor(Cursor):
    def __init__(self, replay: Replay, step: int) -> None:
        super().__init__(replay, step)
        self.breakpoints: list[Breakpoint] = []
        self.searched: Search | None = None

    def chosen_line(self) -> Breakpoint | None:
        raise NotImplementedError

    async def _offer(self, question: str, choices: Sequence[Choice]) -> None:
        def act(chosen: int | None) -> Any:
            return None if chosen is None else choices[chosen][1]()

        await self.app.push_screen(Menu(question, [title for title, _ in choices]), act)

    async def _ask(self, question: str, then: Callable[[str], None]) -> None:
        await self.app.push_screen(
            Prompt(question), lambda answer: then(answer) if answer else None
        )

    def seek_anywhere(self, search: Search, direction: int = 1) -> None:
        """Search on from here, and then wrap around from the other end."""
        other_end = 0 if direction > 0 else sys.maxsize
        again = partial(self.seek, search, other_end, direction, f"There is no {search.title}.")
        self.seek(search, self.moment.step, direction, again)

    async def action_ask_step(self) -> None:
        def go_to(answer: str) -> None:
            digits = answer.replace(",", "")
            if digits.isdecimal() and len(digits) < 19:
                self.go_far(int(digits))
            else:
                self.say(f"{answer!r} is not the number of a step.")

        await self._ask("Go to step", go_to)

    async def action_ask_search(self) -> None:
        def search(text: str) -> None:
            self.searched = navigation.containing(text)
            self.seek_anywhere(self.searched)

        await self._ask("Search the timeline (then . and , repeat it)", search)

    async def action_search(self, direction: int) -> None:
        if self.searched is None:
            await self.action_ask_search()
        else:
            self.seek_anywhere(self.searched, direction)

    async def action_ask_filter(self) -> None:
        def set_filter(only: Search | None) -> None:
            self.only = only
            self.moved()

        choices: list[Choice] = [("every step", partial(set_filter, None))]
        choices += [(each.title, partial(set_filter, each)) for each in navigation.FILTERS]
        await self._offer("Show and step through", choices)

    async def action_breakpoints(self) -> None:
        def toggle(point: Breakpoint) -> None:
            is_set = point in self.breakpoints
            (self.breakpoints.remove if is_set else self.breakpoints.append)(point)
            self.moved()
            self.say(
                f"Cleared: {point}." if is_set else f"Breakpoint on {point}. c and C continue."
            )

        def by_name(name: str) -> None:
            line = self.chosen_line()
            is_line = line is not None and name.isdecimal() and len(name) < 10
            toggle(line._replace(line=int(name)) if line and is_line else Breakpoint("name", name))

        here = [self.chosen_line(), *navigation.breakpoints_for(self.moment), *self.breakpoints]
        choices: list[Choice] = [
            (f"{'●' if point in self.breakpoints else '○'} {point}", partial(toggle, point))
            for point in dict.fromkeys(here)
            if point
        ]
        question = "The name of a node, hook or module, or a line's number"
        await self._offer(
            "Set or clear a breakpoint",
            [*choices, ("  another…", partial(self._ask, question, by_name))],
        )

    def action_run_on(self, direction: int) -> None:
        if self.breakpoints:
            search = navigation.any_of("breakpoint", [each.search() for each in self.breakpoints])
            self.seek(search, self.moment.step, direction)
        else:
            self.say("There are no breakpoints. b sets one.")

    async def action_origins(self) -> None:
        moment = self.moment
        places = list(links(moment))
        writes: list[Choice] = []
        for label, value, _, source in entries(moment)[:8]:
            if isinstance(value, TensorValue):
                step = source or producer_of(moment, value)
                places.append((f"where {brief(value)} ({label}) was produced", step))
                if value.version:
                    write = navigation.write_to(value.storage)
                    writes.append(
                        (f"the last write to {label}", partial(self.seek, write, moment.step, -1))
                    )
        choices: list[Choice] = [
            (f"step {step}: {title}", partial(self.go, step, jump=True))
            for title, step in places
            if step not in (0, moment.step)
        ]
        if choices or writes:
            await self._offer("Go to", choices + writes)
        else:
            self.say("Nothing at this step comes from another.")
