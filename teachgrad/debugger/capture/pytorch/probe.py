"""The probe for real PyTorch. It keeps no tensor, node or module alive, and changes no result."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from teachgrad.debugger.capture.console import Console
from teachgrad.debugger.capture.identities import Identities
from teachgrad.debugger.capture.places import Places
from teachgrad.debugger.capture.pytorch import internals
from teachgrad.debugger.capture.pytorch.doors import DoorProbe
from teachgrad.debugger.capture.pytorch.gradients import GradientProbe
from teachgrad.debugger.capture.pytorch.graph import GraphProbe
from teachgrad.debugger.capture.pytorch.hooks import HookProbe
from teachgrad.debugger.capture.pytorch.lines import LineProbe
from teachgrad.debugger.capture.pytorch.modules import ModuleProbe
from teachgrad.debugger.capture.pytorch.operations import OperationProbe
from teachgrad.debugger.capture.pytorch.optimizers import OptimizerProbe
from teachgrad.debugger.capture.pytorch.part import Patches
from teachgrad.debugger.capture.pytorch.passes import PassProbe
from teachgrad.debugger.capture.pytorch.registering import RegistrationProbe
from teachgrad.debugger.capture.pytorch.spans import SpanProbe
from teachgrad.debugger.capture.pytorch.summaries import Summaries
from teachgrad.debugger.capture.pytorch.tables import Tables
from teachgrad.debugger.capture.recorder import Recorder


class Probe:
    def __init__(self, recorder: Recorder, follows_lines: bool) -> None:
        self.recorder = recorder
        self.places = Places(recorder)
        self.console = Console(recorder, self.places)
        self.ids = Identities(recorder)
        self.tables = Tables()
        self.graph = GraphProbe(self)
        self.values = Summaries(self)
        self.spans = SpanProbe(self)
        self.hooks = HookProbe(self)
        self.registrations = RegistrationProbe(self)
        self.gradients = GradientProbe(self)
        self.passes = PassProbe(self)
        self.doors = DoorProbe(self)
        self.modules = ModuleProbe(self)
        self.optimizers = OptimizerProbe(self)
        self.operations = OperationProbe(self)
        self.lines = LineProbe(self)
        self._follows_lines = follows_lines

    @contextmanager
    def watching(self) -> Iterator[None]:
        with Patches() as patches:
            patches.callback(self.ids.clear)
            patches.callback(self.tables.restore)
            patches.enter_context(self.console.listening())
            with internals.no_function_overrides():
                for part in self.registrations, self.passes, self.modules, self.optimizers:
                    part.install(patches)
                self.values.install(patches)
                self.hooks.adopt_global_hooks()
            patches.enter_context(self.operations.watching())
            if self._follows_lines:
                patches.enter_context(self.lines.following())
            yield
            self.hooks.catch_up()
