"""Pressing keys in the app, and reading its screen."""

import asyncio
import re

from teachgrad_tui.app import Debugger
from tests.scripts import recorded


class Driver:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            await self.settle()
        return self.screen

    async def type(self, text):
        await self.pilot.press(*text)
        return await self.press("enter")

    async def click(self, text):
        """On the last place where `text` is on the screen."""
        y, line = [each for each in enumerate(self.screen.split("\n")) if text in each[1]][-1]
        await self.pilot.click(offset=(line.rindex(text), y))
        await self.settle()

    async def settle(self):
        await self.pilot.pause(0)
        while any(not worker.is_finished for worker in self.app.workers):
            await self.pilot.pause(0.01)
        await self.pilot.pause(0)

    @property
    def screen(self):
        strips = self.app.screen._compositor.render_strips()
        return "\n".join(strip.text.rstrip() for strip in strips) + "\n"

    @property
    def step(self):
        return int(re.search(r"step (\d+) of \d+", self.screen)[1])

    def pane(self, name):
        """Its rows on one line, whatever the width."""
        return " ".join(
            " ".join(row.text for row in self.app.screen.query_one(f"#{name}").rows).split()
        )


def drive(history, script=None, size=(130, 40), replay=None):
    """Run the coroutine function `history(driver)` on the script's trace, or on the gallery."""

    async def run():
        app = Debugger(recorded, replay or (script and recorded(script)), script and str(script))
        async with app.run_test(size=size) as pilot:
            await pilot.pause()
            await history(Driver(pilot))

    asyncio.run(run())
