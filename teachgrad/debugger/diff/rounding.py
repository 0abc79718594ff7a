"""How far rounding alone can move a value, judged by what went into it.

The gradient of a bias before a batch norm is zero in theory. In practice it is what is left when
large terms cancel, so two runs share none of its digits. Against its own size that is a gross
difference. Against the terms that were summed, it is none.
"""

from __future__ import annotations

import math
import sys
from collections import defaultdict
from collections.abc import Iterable

from teachgrad.debugger.diff.facts import Fact
from teachgrad.debugger.diff.values import Tolerance, largest, mismatch
from teachgrad.debugger.replay.histories import enclosing
from teachgrad.debugger.replay.numbers import tensors_in
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.values import Value

ONLY_SCALING = ("MulBackward", "DivBackward")  # unless they undo a broadcast, nothing cancels
# A node's factors, such as a norm's 1/std, enlarge its rounding errors. They are allowed for, with
# this margin, only where the whole result is small enough to be nothing but noise.
MARGIN = 16


class Rounding:
    """Is shown every pair of matching facts, in order. The ids that it keeps are run A's."""

    def __init__(self, tolerance: Tolerance, owners: dict[int, int]) -> None:
        self._tolerance = tolerance
        self._owners = owners  # a parameter -> its module
        self._arriving: dict[int, float] = defaultdict(float)  # a node -> the noise sent to it
        self._in_span: dict[int, float] = {}  # an open span -> the noise in its values
        self._in_grad: dict[int, float] = {}  # a tensor -> the noise in its `.grad`
        self._only_noise: dict[int, int] = {}  # a parameter whose `.grad` is noise -> its storage
        self._inherited: dict[int, float] = {}  # an open visit -> the share of noise in its input
        self._drifting_modules: set[int] = set()
        self._in_storage: dict[int, float] = {}  # the results of this round's calls

    @property
    def has_drift(self) -> bool:
        """Whether an optimizer has made real steps out of noise."""
        return bool(self._drifting_modules)

    def allowances(self, a: Fact, b: Fact) -> dict[str, float]:
        """For each of the facts' values, by how much rounding may make its elements differ."""
        if isinstance(a.event, events.Ran):
            return self._sent(a, b, a.event)
        noise = self._noise(a, b)
        return {name: max(noise, self._noise_in([value])) for name, value in a.values.items()}

    def _noise(self, a: Fact, b: Fact) -> float:
        match event := a.event:
            case events.Visit():
                return self._arrived(a, b, event)
            case events.GradChanged():
                return self._stored(a, b, event)
            case events.OptimizerStep() if event.type != "SGD":
                # Adam and its kin divide a gradient by its size, so noise becomes a full step.
                self._drifting_modules |= {self._owners.get(each, 0) for each in self._only_noise}
            case events.Written() if event.tensor.storage in self._only_noise.values():
                return math.inf
            case events.Captured():  # `grad()` will return it
                for span in enclosing(a.segment.spans.get(event.span), events.Pass)[:1]:
                    known = self._in_span.get(span.opening.id, 0)
                    self._in_span[span.opening.id] = max(known, self._around(a, event.span))
            case events.Firing() if self._is_drifting(a, event.span):
                self._in_span[event.id] = math.inf  # a forward hook gets the module's output
                return math.inf
            case events.End():
                return self._ended(a, event)
        return self._around(a, event.span)

    def _around(self, fact: Fact, span_id: int) -> float:
        """The noise in what a hook or a write gets, from the span that it is in."""
        span = fact.segment.spans.get(span_id)
        while span is not None:
            opening = span.opening
            if isinstance(opening, events.Call):
                return 0
            if isinstance(opening, events.OptimizerStep):
                return max((self._in_grad[each] for each in self._only_noise), default=0)
            if isinstance(opening, events.Visit):
                return self._in_span.get(opening.id, 0)
            span = span.parent
        return 0

    def _arrived(self, a: Fact, b: Fact, visit: events.Visit) -> float:
        noise = self._in_span[visit.id] = self._arriving.pop(visit.node, 0)
        if share := self._share_of_noise(a, b, noise):
            self._inherited[visit.id] = share
        return noise

    def _sent(self, a: Fact, b: Fact, ran: events.Ran) -> dict[str, float]:
        node = a.segment.nodes.get(ran.node)
        if node is None:
            return {}
        gain = MARGIN * max(1, largest(each.value for each in node.event.saved))
        only_scales = node.event.name.startswith(ONLY_SCALING)
        allowances = {}
        for name, (edge, value) in zip(a.values, node.along_edges(ran.sent), strict=True):
            size = largest([value, b.values.get(name)])
            # A node is linear in its gradient, so noise keeps its share on the way through.
            noise = size * self._inherited.get(ran.span, 0)
            if not (only_scales and _terms(ran.grads, [value]) == 1):
                own = self._of_sum(ran.grads, [value])
                noise += gain * own if size <= gain * own else own
            allowances[name] = noise
            self._arriving[edge[0]] += noise
        if ran.span in self._in_span:  # post-hooks see what was sent
            self._in_span[ran.span] = max([self._in_span[ran.span], *allowances.values()])
        return allowances

    def _stored(self, a: Fact, b: Fact, change: events.GradChanged) -> float:
        tensor = change.tensor
        earlier = self._in_grad.get(tensor.id, 0) if largest([change.before]) else 0
        noise = earlier + self._around(a, change.span)
        if change.how == "accumulated":
            self._in_grad[tensor.id] = noise
            if self._share_of_noise(a, b, noise) >= 1:
                self._only_noise[tensor.id] = tensor.storage
            else:
                self._only_noise.pop(tensor.id, None)
        return noise

    def _ended(self, fact: Fact, end: events.End) -> float:
        self._inherited.pop(end.id, None)
        noise = self._in_span.pop(end.id, 0)
        span = fact.segment.spans[end.id]
        if isinstance(span.opening, events.Pass):
            self._in_storage.clear()
        elif isinstance(span.opening, events.Firing):
            given = max(self._around(fact, span.opening.span), self._noise_in(span.opening.args))
            return max(noise, given)
        elif isinstance(span.opening, events.Call) and self._is_drifting(fact, end.id):
            self._in_storage |= {each.storage: math.inf for each in tensors_in([end.result])}
        elif isinstance(span.opening, events.Call):
            return self._of_sum(span.opening.args, [end.result])
        return noise

    def _is_drifting(self, fact: Fact, span_id: int) -> bool:
        span = fact.segment.spans.get(span_id)
        call = span.opening if span else None
        return isinstance(call, events.Call) and call.module in self._drifting_modules

    def _noise_in(self, values: Iterable[Value]) -> float:
        storages = (each.storage for each in tensors_in(values))
        return max((self._in_storage.get(each, 0) for each in storages), default=0)

    def _of_sum(self, given: list[Value], result: list[Value]) -> float:
        """The rounding error of a result that adds up elements of `given`."""
        floats = [each for each in tensors_in(given) if "float" in each.dtype]
        precision = max((self._tolerance.rounding(each.dtype) for each in floats), default=0)
        return precision * largest(floats) * _terms(floats, result)

    def _share_of_noise(self, a: Fact, b: Fact, noise: float) -> float:
        """How much of these values is noise, from 0 to 2. It is 0 if their digits agree."""
        size = largest([*a.values.values(), *b.values.values()])
        if not size or not mismatch(a.values, b.values, self._tolerance._replace(absolute=0)):
            return 0
        return min(2, noise / size)


def _terms(given: Iterable[Value], result: Iterable[Value]) -> float:
    """About how many elements of `given` are added up in one of `result`."""
    many, few = (
        max([1, *(math.prod(each.shape) for each in tensors_in(values))])
        for values in (given, result)
    )
    many = min(many, sys.maxsize)  # a damaged trace can hold any shape
    return 1 if many == few else max(many / few, many**0.25)
