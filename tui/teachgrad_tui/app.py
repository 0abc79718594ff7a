"""The app: it opens screens, and leaves the terminal to a script or an editor when they need it."""

from __future__ import annotations

import os
import shlex
import subprocess
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from textual.app import App, SuspendNotSupported, SystemCommand
from textual.screen import Screen

from teachgrad.debugger.replay import Replay
from teachgrad.debugger.text import printable
from teachgrad.debugger.trace.reader import TraceError
from teachgrad.debugger.views.navigation import same_place
from teachgrad_tui.gallery import Chosen, Gallery
from teachgrad_tui.keys import COMMANDS
from teachgrad_tui.stepper import Edit, Rerun, Stepper


class Debugger(App[None]):
    CSS_PATH = "app.tcss"
    TITLE = "teachgrad"
    COMMAND = "tui"

    def __init__(
        self,
        load: Callable[[str], Replay],
        replay: Replay | None = None,
        script: str | None = None,
    ) -> None:
        """`load` runs a script. `script` is the one that made `replay`, if it can be run again."""
        super().__init__()
        self.load, self.first_replay, self.script = load, replay, script
        self.animation_level = "none"

    def on_mount(self) -> None:
        replay = self.first_replay
        self.push_screen(Gallery(self.COMMAND) if replay is None else self.screen_for(replay))

    def screen_for(self, replay: Replay) -> Screen[None]:
        return Stepper(replay)

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        if isinstance(screen, Stepper):
            for key in COMMANDS:
                yield SystemCommand(key.meaning, key.shown, partial(screen.run_action, key.action))
            for pane in screen.panes:
                yield SystemCommand(
                    f"{pane.TITLE} pane", pane.KEY, partial(screen.action_zoom, pane.KEY)
                )
        yield SystemCommand("Theme", "Choose another", self.action_change_theme)

    @contextmanager
    def _terminal_lent(self) -> Iterator[None]:
        """The block must not raise, or the terminal would never be taken back."""
        try:
            with self.suspend():
                yield
        except SuspendNotSupported:  # there is no terminal, as in a test
            yield

    def _run(self, script: str) -> Replay | None:
        replay, problem = None, ""
        with self._terminal_lent():
            try:
                replay = self.load(script)
                replay.at(1)
            except TraceError as error:
                problem = str(error)
        if problem:
            self.notify(printable(problem), severity="error", markup=False, timeout=10)
        return None if problem else replay

    def on_chosen(self, message: Chosen) -> None:
        if isinstance(self.screen, Gallery) and (replay := self._run(message.source)):
            self.script = message.source
            self.push_screen(self.screen_for(replay))

    def on_rerun(self, message: Rerun) -> None:
        old = self.screen
        if not isinstance(old, Stepper):
            return
        if self.script is None:
            old.say("This is a saved trace, so there is no script to run again.")
        elif replay := self._run(self.script):
            new = Stepper(replay, same_place(old.moment, replay))
            new.breakpoints, new.only, new.searched = old.breakpoints, old.only, old.searched
            self.switch_screen(new)
            new.call_after_refresh(new.say, "The script has run again.")

    def on_edit(self, message: Edit) -> None:
        editor, problem = os.environ.get("VISUAL") or os.environ.get("EDITOR"), ""
        if not editor:
            problem = "Set $EDITOR to the command that starts your editor."
        elif not os.path.isfile(message.path):
            problem = f"{message.path} is not on this machine."
        else:
            with self._terminal_lent():
                problem = f"{editor} could not be started."
                with suppress(OSError, ValueError):
                    subprocess.run(_editor_command(editor, message.path, message.line), check=False)
                    problem = ""
        if isinstance(self.screen, Stepper):
            self.screen.say(problem or "r runs the script again." * bool(self.script))


def _editor_command(editor: str, path: str, line: int) -> list[str]:
    words = shlex.split(editor, posix=os.name != "nt")
    path = os.path.abspath(path)  # so that no name from a trace is taken for an option
    match Path(words[0]).stem if words else "":
        case "code" | "codium" | "cursor":
            return [*words, "--goto", f"{path}:{line}"]
        case "subl" | "zed" | "hx":
            return [*words, f"{path}:{line}"]
        case "notepad":
            return [*words, path]
    return [*words, f"+{line}", path]
