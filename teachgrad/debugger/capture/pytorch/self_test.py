"""A tiny recording, made once, that shows whether the probe still sees what it should.

internals.py checks PyTorch's private names, but a closure that has been renamed or moved would
only make events disappear. No backward pass is run here, as that could start a device's threads.
"""

from __future__ import annotations

import functools
import io
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import msgspec
import torch
from torch.utils.hooks import RemovableHandle

from teachgrad.debugger.capture.pytorch import internals
from teachgrad.debugger.capture.pytorch.probe import Probe
from teachgrad.debugger.capture.recorder import Recorder
from teachgrad.debugger.capture.settings import Settings
from teachgrad.debugger.trace import events

EXPECTED = ("module", "hook", "call", "firing", "forward", "node", "wrapper", "optimizer_step")


@functools.cache
def missed_events() -> tuple[str, ...]:
    """The kinds of event that this PyTorch hides from the probe, wholly or in part."""
    file = io.BytesIO()
    # A thread of its own has none of the program's modes, and its own numbers for nodes.
    thread = threading.Thread(target=_record, args=(file,), name="teachgrad-self-test")
    with _unnoticed_by_the_program(thread):
        thread.start()
        thread.join()
    lines = [msgspec.json.decode(line) for line in file.getvalue().splitlines()]
    seen = {line.get("event") for line in lines}
    if not any(line.get("kind") == "multi_grad" for line in lines):
        seen.discard("firing")
    missed = tuple(kind for kind in EXPECTED if kind not in seen)
    if missed:
        problem = f"the recorder misses events of these kinds: {', '.join(missed)}"
        print(f"teachgrad: with PyTorch {torch.__version__}, {problem}.", file=sys.__stderr__)
    return missed


def _record(file: io.BytesIO) -> None:
    sys.settrace(None)  # a coverage tool's
    header = events.Header(events.FORMAT, events.FORMAT_VERSION)
    recorder = Recorder(file, header, Settings(values="shapes", sources=False))
    with Probe(recorder).watching(), suppress(Exception):  # then events are missing, as is told
        _program()
    recorder.finish(events.Exit())


class _Layer(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x * 2


class _Optimizer(torch.optim.Optimizer):
    def __init__(self) -> None:
        """As if unpickled. The usual way imports the compiler, which takes a second."""
        self.__setstate__({"defaults": {}, "state": {}, "param_groups": []})

    def step(self, closure: Any = None) -> Any:
        return None


def _program() -> None:
    x, layer = torch.ones(1, device="cpu", requires_grad=True), _Layer()
    layer.register_forward_hook(_do_nothing)
    layer.register_full_backward_hook(_do_nothing)
    torch.autograd.graph.register_multi_grad_hook([layer(x)], _do_nothing)
    _Optimizer().step()


def _do_nothing(*args: Any) -> None:
    return None


@contextmanager
def _unnoticed_by_the_program(thread: threading.Thread) -> Iterator[None]:
    """The program's global hooks do not fire on `thread`, and its handles keep their ids."""

    def elsewhere(hook: Any, *args: Any) -> Any:
        return None if threading.current_thread() is thread else hook(*args)

    tables = [table for table, _ in internals.global_tables()]
    hooks = [(table, key, hook) for table in tables for key, hook in table.items()]
    for table, key, hook in hooks:
        table[key] = functools.partial(elsewhere, hook)
    next_id, is_alone = RemovableHandle.next_id, threading.active_count() == 1
    try:
        yield
    finally:
        if is_alone:  # else another thread may have taken an id meanwhile
            RemovableHandle.next_id = next_id
        for table, key, hook in hooks:
            if key in table:
                table[key] = hook
