"""The probe for real PyTorch. It keeps no tensor, node or module alive, and changes no result."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from teachgrad.pytorch import internals
from teachgrad.pytorch.doors import DoorProbe
from teachgrad.pytorch.gradients import GradientProbe
from teachgrad.pytorch.graph import GraphProbe
from teachgrad.pytorch.hooks import HookProbe
from teachgrad.pytorch.lines import LineProbe
from teachgrad.pytorch.modules import ModuleProbe
from teachgrad.pytorch.operations import OperationProbe
from teachgrad.pytorch.optimizers import OptimizerProbe
from teachgrad.pytorch.part import Patches
from teachgrad.pytorch.passes import PassProbe
from teachgrad.pytorch.registering import RegistrationProbe
from teachgrad.pytorch.spans import SpanProbe
from teachgrad.pytorch.summaries import Summaries
from teachgrad.pytorch.tables import Tables
from teachgrad.recording.console import Console
from teachgrad.recording.identities import Identities
from teachgrad.recording.places import Places
from teachgrad.recording.recorder import Recorder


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
