"""Recording from Python: `with teachgrad.record() as trace:`."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterator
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

# Each is called before a recording starts, with its `Trace` if it has one. For the pytest plugin.
on_record: list[Callable[[Trace | None], None]] = []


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

    def assert_no_faults(self, *, ignore: Collection[str] = ()) -> None:
        """Fail if `why` finds a fault whose code is not in `ignore`, or the trace is incomplete."""
        from teachgrad.debugger.why import assertions

        __tracebackhide__ = True  # pytest then shows the test's line, and not this one
        if failure := assertions.no_faults(self.replay, _as_names(ignore)):
            raise AssertionError(failure)

    def assert_parameters_train(
        self, *, ignore: Collection[str] = (), updated: bool = True
    ) -> None:
        """Fail unless each parameter that requires grad gets a non-zero gradient and then changes.

        `ignore` has names or patterns, such as "head.*". `updated=False` checks gradients only.
        """
        from teachgrad.debugger.why import assertions

        __tracebackhide__ = True
        if failure := assertions.parameters_train(self.replay, _as_names(ignore), updated):
            raise AssertionError(failure)

    def assert_fires(self, hook: str | Callable[..., object], times: int | None = None) -> None:
        """Fail unless the hook fires exactly `times` times, or by default at least once."""
        from teachgrad.debugger.why import assertions

        __tracebackhide__ = True
        if failure := assertions.fires(self.replay, _name_of(hook), times):
            raise AssertionError(failure)

    def assert_fires_before(
        self, first: str | Callable[..., object], second: str | Callable[..., object]
    ) -> None:
        """Fail unless both hooks fire, and each n-th firing of `first` precedes `second`'s n-th."""
        from teachgrad.debugger.why import assertions

        __tracebackhide__ = True
        if failure := assertions.fires_before(self.replay, _name_of(first), _name_of(second)):
            raise AssertionError(failure)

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


def _as_names(names: Collection[str]) -> Collection[str]:
    return [names] if isinstance(names, str) else names


def _name_of(hook: str | Callable[..., object]) -> str:
    if isinstance(hook, str):
        return hook
    name = getattr(hook, "__name__", "<lambda>")
    if name == "<lambda>":
        raise ValueError(f"{hook!r} has no name of its own. Give the name of what it is hooked on.")
    return name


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
    for listener in on_record:
        listener(trace)
    try:
        with recording_to(file, settings, ""):
            yield trace
    finally:
        if file.tell():
            file.seek(0)
            trace._replay = Replay(TraceFile(file, "the recording"))
        else:
            file.close()
