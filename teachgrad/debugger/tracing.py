"""Recording from Python: `with teachgrad.record() as trace:`."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from teachgrad.debugger.capture.session import recording_of
from teachgrad.debugger.capture.settings import Settings
from teachgrad.debugger.files import replacing
from teachgrad.debugger.replay import Replay
from teachgrad.debugger.trace.reader import TraceFile
from teachgrad.debugger.trace.values import Detail
from teachgrad.debugger.trace.writer import open_for_writing, scratch_file
from teachgrad.debugger.views import listing
from teachgrad.debugger.views.listing import Firing

if TYPE_CHECKING:
    from teachgrad.debugger.export.display import GraphPicture
    from teachgrad.debugger.why import Report


class Trace:
    """All that happened in a run. It lives in a file, so a long one takes no more memory."""

    def __init__(self, replay: Replay | None = None) -> None:
        self._replay = replay

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a saved trace. A file that is none raises a `ValueError` that says why."""
        trace = cls(Replay(TraceFile.copy_of(Path(path), os.fspath(path))))
        trace.replay.wait_until_indexed()
        return trace

    @property
    def replay(self) -> Replay:
        """The state at any step, as the debugger's views read it."""
        if self._replay is None:
            raise RuntimeError(
                "This trace is still being recorded. Read it after the `with` block."
            )
        return self._replay

    @cached_property
    def firings(self) -> list[Firing]:
        """Every call of a hook, in the order in which they began."""
        return list(listing.firings(self.replay))

    def why(self, *, hook: str | None = None, grad: str | None = None) -> Report:
        """The findings, as `teachgrad why` gives them. Name a hook or a tensor for its history."""
        from teachgrad.debugger import why as diagnose

        return diagnose.why(self.replay, hook=hook, grad=grad)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it for `teachgrad tui` and `teachgrad show`, compressed if `path` ends in .gz."""
        source, target = self.replay.file, Path(path)
        with (
            replacing(target) as unfinished,
            open_for_writing(unfinished, compress=target.suffix == ".gz") as file,
        ):
            file.writelines(source.blocks())

    def export(self, path: str | os.PathLike[str], *, step: int | None = None) -> None:
        """Write .html, .svg, .png, .dot or .json, by the suffix, as `teachgrad export` does."""
        from teachgrad.debugger.export import export

        export(self.replay, Path(path), step)

    def graph(self, step: int | None = None) -> GraphPicture:
        """The graph with its hooks, for a notebook to show: at `step`, or of the whole run."""
        from teachgrad.debugger.export import check_step, display

        check_step(self.replay, step)
        return display.GraphPicture(self.replay, step)

    def _repr_html_(self) -> str | None:
        """A notebook shows the replay."""
        from teachgrad.debugger.export import page

        return None if self._replay is None else page.framed(self._replay)

    def __str__(self) -> str:
        return "\n".join(listing.timeline(self.replay))

    def __repr__(self) -> str:
        if self._replay is None:
            return "<Trace, still recording>"
        self._replay.wait_until_indexed()
        return "<Trace: steps={}, passes={}>".format(*self._replay.totals())


@contextmanager
def record(
    *,
    engine: str = "teachgrad",
    values: Detail = "elements",
    max_elements: int = 100,
    sources: bool = True,
    passes: tuple[int, int | None] | None = None,
    max_megabytes: float = 1024,
    watch_writes: bool = False,
) -> Iterator[Trace]:
    """Record the block. If it raises, the trace is kept, and ends in the error.

    `values` is how much of each tensor is kept: "shapes", "stats", or also the "elements" of those
    with at most `max_elements`. "shapes" also leaves out the value of every other argument.
    `sources=False` leaves your code out. `passes=(3, 5)` keeps only those passes, with the forward
    work that built them.

    `engine="torch"` records real PyTorch. There, writes in place and cuts of the graph are seen
    only with `watch_writes=True`, which turns PyTorch's fused attention off (docs/pytorch.md).
    """
    settings = Settings(values, max_elements, sources, passes, max_megabytes, watch_writes)
    recording_to = recording_of(engine)
    trace, file = Trace(), scratch_file()
    try:
        with recording_to(file, settings, ""):
            yield trace
    finally:
        if file.tell():
            file.seek(0)
            trace._replay = Replay(TraceFile(file, "the recording"))
        else:
            file.close()
