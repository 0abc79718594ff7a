"""Where the engine finds whoever is recording it.

A line such as `if _watch.probe: _watch.probe.written(tensor, …)` reports a fact to the trace.
It never changes a result, so skip these lines on a first reading.
"""

from __future__ import annotations

from contextlib import nullcontext
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from teachgrad.probe import Probe

probe: Probe | None = None

UNWATCHED = nullcontext()  # stands in for one of the probe's `with` blocks
