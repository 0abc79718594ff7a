"""Internal tensor hooks, which see gradients as they arrive at a node.

Nothing else sees a gradient that `grad()` captures, or those of all of a node's outputs before the
program's tensor hooks have changed them.
"""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING

import torch

from teachgrad.debugger.capture.pytorch import internals
from teachgrad.debugger.capture.pytorch.graph import NodeInfo
from teachgrad.debugger.capture.pytorch.internals import Node, Table
from teachgrad.debugger.capture.pytorch.part import Part, guarded
from teachgrad.debugger.capture.pytorch.tables import INTERNAL_KEY, InternalHook

if TYPE_CHECKING:
    from teachgrad.debugger.capture.pytorch.probe import Probe


class ArrivalProbe(Part):
    def __init__(self, probe: Probe) -> None:
        super().__init__(probe)
        # The n-th is the n-th output of its node. The first needs no node, and uses up no number.
        self._stand_ins: Sequence[torch.Tensor] = ()

    def watch(self, node: Node) -> None:
        info = self.probe.graph.info_of(node)
        if info.has_arrival_hooks:
            return
        info.has_arrival_hooks = True
        if len(self._stand_ins) < info.width:
            with own_operations():
                whole = torch.empty(info.width, device="cpu", requires_grad=True)
                self._stand_ins = whole.unbind() if info.width > 1 else [whole]
        for output in range(info.width):
            table: Table = OrderedDict()
            self.probe.tables.put(
                table, INTERNAL_KEY, InternalHook(partial(self._arrived, output), info)
            )
            internals.hook_output(node, self._stand_ins[output], table)

    def watch_capture(
        self, info: NodeInfo, holder: Node | torch.Tensor, cleanup: ExitStack
    ) -> None:
        """A leaf's tensor hooks are on the leaf itself, so this one stays for the pass only."""
        if not isinstance(holder, torch.Tensor) and not info.is_leaf:
            self.watch(holder)
            return
        leaf = holder if isinstance(holder, torch.Tensor) else holder.variable
        if (table := getattr(leaf, internals.TENSOR_HOOKS)) is None:
            setattr(leaf, internals.TENSOR_HOOKS, table := OrderedDict())
            cleanup.callback(_drop_if_empty, leaf)
        key = -self.recorder.new_id()  # the passes of other threads may want one too
        table[key] = InternalHook(partial(self._arrived, 0), info)
        cleanup.callback(table.pop, key, None)

    @guarded
    def _arrived(self, output: int, info: NodeInfo, grad: torch.Tensor | None) -> None:
        if running := self.probe.passes.running(info):
            running.arrived(info, output, grad)


def _drop_if_empty(leaf: torch.Tensor) -> None:
    with internals.no_function_overrides():
        if not getattr(leaf, internals.TENSOR_HOOKS):
            setattr(leaf, internals.TENSOR_HOOKS, None)


@contextmanager
def own_operations() -> Iterator[None]:
    """These make a node, whichever modes the program is in."""
    with torch.inference_mode(False), torch.enable_grad(), internals.no_dispatch_overrides():
        yield
