"""Loads the detectors that other packages add through the entry point `teachgrad.checks`."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from importlib import metadata
from typing import Any

from teachgrad.debugger.why.detector import Detector
from teachgrad.debugger.why.evidence.run import Run
from teachgrad.debugger.why.finding import Finding

GROUP = "teachgrad.checks"


@functools.cache
def entry_points() -> list[metadata.EntryPoint]:
    return sorted(metadata.entry_points(group=GROUP), key=lambda each: each.name)


class InstalledCheck(Detector):
    """Runs another package's detector. If that fails, the rest of the report is still made."""

    def __init__(self, run: Run, entry: metadata.EntryPoint) -> None:
        super().__init__(run)
        self._name = entry.name
        self._error: Exception | None = None
        try:
            self._detector = entry.load()(run)
        except Exception as error:
            self._error = error
            return
        for method in dir(self._detector):
            if method.startswith("on_") or method == "after_pass":
                setattr(self, method, functools.partial(self._call, method))

    def _call(self, method: str, *args: Any) -> list[Finding]:
        if self._error is not None:
            return []
        try:
            found = list(getattr(self._detector, method)(*args) or ())
            if not all(isinstance(each, Finding) for each in found):
                raise TypeError(f"{method} gave something that is not a Finding")
        except Exception as error:
            self._error = error
            return []
        return found

    def at_end(self) -> Iterator[Finding]:
        yield from self._call("at_end")
        if self._error is None:
            self.run.installed_checks.append(self._name)
            return
        yield self.run.finding(
            "check-failed",
            "note",
            "",
            f"the installed check `{self._name}` stopped with {self._error!r}, so what it looks "
            "for was not checked.",
            "update or uninstall the package that provides it.",
        )
