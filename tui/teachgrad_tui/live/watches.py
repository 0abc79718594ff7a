"""Watches: expressions that are evaluated again at each step."""

from __future__ import annotations

import asyncio

from teachgrad.debugger.live.messages import Answer, Evaluate
from teachgrad.debugger.views.rows import Piece, Row, row
from teachgrad_tui.live.asking import Asker
from teachgrad_tui.live.rows import Rows

MAX_WATCHES = 8
SETTLING_SECONDS = 0.2  # before a step back starts the script again, as more steps may follow


class Watches(Rows):
    def __init__(self, asker: Asker) -> None:
        super().__init__(self._lines, "watches")
        self.asker, self.codes = asker, asker.memory.watches
        self._step = 0
        self._answers: dict[str, Answer] = {}  # at `_step`, and never at another
        self._before: dict[str, Answer] = {}
        self._is_loading = False

    def follow(self, step: int) -> None:
        if step != self._step:
            self._step, self._before, self._answers = step, self._answers or self._before, {}
        self.redraw()
        if self._missing() and not self._is_loading:
            self._is_loading = True
            self.run_worker(self._load())

    def _missing(self) -> list[str]:
        return [code for code in self.codes if code not in self._answers]

    async def _load(self) -> None:
        while missing := self._missing():
            step, answer = self._step, None
            if self.asker.session.needs_a_run(step):
                await asyncio.sleep(SETTLING_SECONDS)
                if not self.asker.memory.may_run_again:
                    answer = Answer(error="this needs a second run, which ! offers")
            if step == self._step:
                answer = answer or await self.asker.ask(step, Evaluate(missing[0], is_watch=True))
            if answer and step == self._step:
                # A step that cannot be reached is not tried again for each watch.
                is_unreached = answer.error and self.asker.session.needs_a_run(step)
                self._answers |= dict.fromkeys(missing if is_unreached else missing[:1], answer)
                self.redraw()
        self._is_loading = False

    def _lines(self, width: int, height: int) -> list[Row]:
        caveat: Piece = ("  (this run may differ)" * bool(self.asker.session.caveat), "warning")
        return [row((code, "name"), " = ", self._value(code), caveat) for code in self.codes]

    def _value(self, code: str) -> Piece:
        answer = self._answers.get(code)
        if answer is None:
            return "…", "faint"
        if answer.error:
            return answer.error.splitlines()[-1], "faint"
        return answer.value, "value" if self._before.get(code, answer) == answer else "changed"
