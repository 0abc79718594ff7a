"""A saved tensor is overwritten in a way that the version check misses. No error is raised."""

from __future__ import annotations

from collections.abc import Iterator

from teachgrad.debugger.replay.numbers import same_numbers, stats_of, tensors_in
from teachgrad.debugger.trace import events
from teachgrad.debugger.why.detector import Detector
from teachgrad.debugger.why.evidence.bounded import BoundedDict
from teachgrad.debugger.why.evidence.run import Run
from teachgrad.debugger.why.finding import Finding


class UncheckedWrites(Detector):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._aliases: BoundedDict[int, events.Cut] = (
            BoundedDict()
        )  # by the tensor that `.data` gave
        self._hidden: BoundedDict[int, tuple[events.Written, events.Cut]] = (
            BoundedDict()
        )  # by storage
        self._packed: BoundedDict[int, tuple[events.Firing, int]] = (
            BoundedDict()
        )  # by storage, with version

    def on_firing(self, event: events.Firing) -> Iterator[Finding]:
        hook, span = self.segment.hooks.get(event.hook), self.segment.spans[event.id]
        if hook is None or hook.event.origin == "engine":
            return
        for tensor in tensors_in(event.args if hook.event.kind == "pack" else ()):
            self._packed[tensor.storage] = event, tensor.version
        for tensor in tensors_in([span.result] if hook.event.kind == "unpack" else ()):
            packing, version = self._packed.get(tensor.storage, (None, 0))
            writes = (w for w in self.run.writes.get(tensor.storage, ()) if w.version > version)
            if packing and (write := next(writes, None)):
                yield self.run.finding(
                    "saved-tensor-overwritten",
                    "fault",
                    "packing-skips-version-check",
                    f"the pack hook kept a tensor without a copy, and {self.run.writer(write)} "
                    "changed it. Packed tensors are not checked, so backward uses the new values.",
                    "let the pack hook return a `clone()`, or write out of place.",
                    (write.at, "overwritten here"),
                    (packing.at, "saved here"),
                    (event.at, "used here"),
                    (hook.event.at, "the hooks are set here"),
                )

    def on_cut(self, event: events.Cut) -> None:
        if event.how == "data" and event.result:
            self._aliases[event.result.storage] = event

    def on_written(self, event: events.Written) -> None:
        alias = self._aliases.get(event.tensor.storage)
        if alias is None or alias.result is None or alias.at is None or event.at is None:
            return
        is_through_alias = event.tensor.id == alias.result.id or event.at[:2] == alias.at[:2]
        is_unchanged = stats_of(event.tensor) and same_numbers(alias.result, event.tensor)
        if is_through_alias and not is_unchanged:
            self._hidden[event.tensor.storage] = event, alias

    def on_visit(self, event: events.Visit) -> Iterator[Finding]:
        node = self.segment.nodes.get(event.node) if self._hidden else None
        if node is None or self.segment.spans[event.id].error:
            return
        for saved in node.event.saved:
            write, alias = self._hidden.get(saved.value.storage if saved.value else 0, (None, None))
            history = self.segment.pass_around(self.segment.spans[event.id])
            if write and alias and history and write.step > (node.event.step or history.span.first):
                yield self.run.finding(
                    "saved-tensor-overwritten",
                    "fault",
                    "version-counter",
                    f"{node.event.name} saved `{self.names.tensor(alias.tensor)}`, and then "
                    f"`{self.run.text(write.at)}` changed it. `.data` hides a write from the "
                    "version check, so backward silently computes with the new values.",
                    "do the write before the forward pass or after backward.",
                    (write.at, "overwritten here"),
                    (node.event.at, "saved here"),
                    (history.opening.at, "used here"),
                )
