"""What the names in a formula stand for at one node: its tensors and settings, as recorded."""

from __future__ import annotations

import ast
import math
import re
import weakref
from collections.abc import Sequence
from functools import cached_property

from teachgrad.debugger.chain_rule import spelling
from teachgrad.debugger.chain_rule.binding import bind, reduced, viewed
from teachgrad.debugger.chain_rule.notation import MAX_LISTED, Text, in_names
from teachgrad.debugger.chain_rule.recorded import (
    is_gradient_of,
    literal,
    module_that_returned,
    starts_in_cat,
    tensor_at,
    with_numbers,
)
from teachgrad.debugger.chain_rule.shapes import shape_of
from teachgrad.debugger.chain_rule.table import Entry, entry_for, parsed
from teachgrad.debugger.chain_rule.terms import (
    ATOM,
    WORDS,
    ZERO,
    Call,
    Constant,
    Defined,
    Operand,
    Shape,
    Term,
    call,
)
from teachgrad.debugger.replay.histories import NodeHistory
from teachgrad.debugger.replay.numbers import tensors_in
from teachgrad.debugger.replay.segment import Segment
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.values import TensorValue, Value

MAX_NAME = 30  # of an expression that serves as the name of its result
MAX_NESTING = 5
MAX_WRAPPERS = 8
UNNAMED_LEAF = "a leaf"  # as `Names` has it

# Where the two engines, or two releases, call one thing by different names.
_SYNONYMS = {
    "input": ("self",),
    "indices": ("result1",),
    "mean": ("result1",),
    "rstd": ("result2",),
    "result": ("result0", "inverse"),
}
_SUBSCRIPTS = "₀₁₂₃₄₅₆₇₈₉"
_REDUCTIONS = {0: "none", 1: "mean", 2: "sum"}

_names: weakref.WeakKeyDictionary[Segment, dict[tuple[events.Edge, int, str], Text]]
_names = weakref.WeakKeyDictionary()


class Scope:
    """Binds the formulas of one node. `grads` are those that it ran on, or stand-ins for them."""

    def __init__(
        self,
        segment: Segment,
        node: NodeHistory,
        entry: Entry,
        grads: Sequence[Value] = (),
        nesting: int = 0,
        pass_number: int = 0,
    ) -> None:
        self.segment, self.node, self.entry = segment, node, entry
        self._event, self._grads, self._nesting = node.event, grads, nesting
        self._suffix = subscript(pass_number) if pass_number else ""  # for an earlier pass's grad
        self._roles = list(entry.formulas)
        self._known: dict[str, Term] = {}

    def formula(self, edge: int, grad: Term | None = None) -> Term | None:
        """For one edge, before broadcasting is undone. None if the table has no such input."""
        has_list = self._roles == ["tensors"]
        if not has_list and edge >= len(self._roles):
            return None

        def look_up(name: str) -> Term:
            if name == "grad" and grad is not None:
                return grad
            if has_list and name in ("i", "tensors", "start"):
                return self._in_list(name, edge)
            return self.look_up(name)

        return bind(parsed(self.entry.formulas[self._roles[0 if has_list else edge]]), look_up)

    def forward(self) -> Text:
        return in_names(bind(parsed(self.entry.forward), self.look_up))

    def look_up(self, name: str) -> Term:
        if name not in self._known:
            self._known[name] = self._find(name)
        return self._known[name]

    def _find(self, name: str) -> Term:
        if name in self.entry.where:
            term = bind(parsed(self.entry.where[name]), self.look_up)
            is_plain = isinstance(term, Constant | Operand) or name.startswith("_")
            return term if is_plain else Defined(name, term)
        if name.startswith("given "):
            return self._is_given(name.removeprefix("given "))
        if numbered := re.fullmatch(r"(grad|result)(\d?)", name):
            find = self._gradient if numbered[1] == "grad" else self._result
            return self._with_kept_dims(find(name, int(numbered[2] or 0)))
        if name == "grads":
            outputs = range(len(self._grads or self._event.outputs))
            return call("list", *[self._gradient(f"grad{n}", n) for n in outputs])
        if name == "tensors":
            edges = range(len(self._event.edges))
            return call("list", *[self._in_list(name, edge) for edge in edges[: MAX_LISTED + 1]])
        if name == "n":
            return self._setting(name) or self._count()
        return self._setting(name) or self._tensor(name)

    # Settings

    def _setting(self, name: str) -> Constant | None:
        for each in (name, *_SYNONYMS.get(name, ())):
            if (value := literal(self._event.settings.get(each))) is not None:
                return Constant(_REDUCTIONS.get(value, value) if name == "reduction" else value)
        if name in ("dim", "start", "end") and self._has_settings:
            return Constant(None)  # a setting that is None is not recorded
        module = self.segment.modules.get(self._event.module)
        if name in ("alpha", "beta") and module and module.type == "Linear":
            return Constant(1)
        if self._saved(name) is None and self._edge(name) is None and name in self._spelt:
            number = spelling.number_in(self._spelt[name])
            return None if number is None else Constant(number)
        return None

    @cached_property
    def _has_settings(self) -> bool:
        """An old trace has none, and one of shapes has only sizes."""
        saved = (each.value for each in self._event.saved if each.value)
        has_numbers = any(each.elements is not None or each.stats for each in saved)
        return has_numbers or any(not name.endswith("_sizes") for name in self._event.settings)

    def _is_given(self, name: str) -> Term:
        """Whether an optional argument was something other than None."""
        if self._saved(name) or self._edge(name) or name in self._event.settings:
            return Constant(True)
        is_tensor = name in self._roles or name.endswith(("weight", "mask"))
        return Constant(False) if is_tensor or self._has_settings else Operand(f"{name} is given")

    def _count(self) -> Term:
        """How many elements went into each element of a reduction's result."""
        source, result = self.input_shape(0), self.node.tensor()
        if source is None:  # a loss, of which only the target is tracked
            source = shape_of(self.look_up(self._roles[0]))
        if source is None or result is None or not math.prod(result.shape):
            return Operand("n")
        return Constant(math.prod(source) // math.prod(result.shape))

    # Tensors

    def _saved(self, name: str) -> events.Saved | None:
        names = (name, *_SYNONYMS.get(name, ()))
        return next((each for each in self._event.saved if each.name in names), None)

    def _edge(self, name: str) -> events.Edge | None:
        """The edge to the input of that name, or None if the input is not tracked."""
        edges = dict(zip(self._roles, self._event.edges, strict=False))
        return edges[name] if name in edges and edges[name][0] else None

    def input_shape(self, edge: int) -> Shape | None:
        edges = self._event.edges
        tensor = tensor_at(self.segment, edges[edge]) if edge < len(edges) else None
        return tensor.shape if tensor else None

    @cached_property
    def _spelt(self) -> dict[str, ast.expr]:
        return spelling.operands_in_source(self.segment, self.node, self.entry)

    def _tensor(self, role: str) -> Term:
        saved, edge = self._saved(role), self._edge(role)
        if role == "indices" and len(listed := self._saved_list(role)) > 1:
            return call("list", *listed)
        value = saved.value if saved else None
        if edge:
            name = name_of(self.segment, edge, self._nesting + 1)
            if name.text == UNNAMED_LEAF:
                name = self._name_of_untracked(role, None)  # as an argument of `grad(f)` is
            value = self._with_numbers(value, tensor_at(self.segment, edge))
            text = self._told_apart(name.text, role)
            return Operand(text, value, name.binding if text == name.text else WORDS)
        name = self._name_of_untracked(role, value)
        return Operand(name.text, self._with_numbers(value, None), name.binding)

    def _saved_list(self, role: str) -> list[Operand]:
        return [Operand(role, each.value) for each in self._event.saved if each.name == role]

    def _name_of_untracked(self, role: str, value: TensorValue | None) -> Text:
        if value and (known := self.segment.names.known(value.id)):
            return Text(known)
        maker = self.segment.nodes.get(self._event.made_by)
        if value and maker and is_gradient_of(maker, value):
            return Text(f"grad{subscript(self._event.made_in)}")
        code = self._spelt.get(role)
        if code is None and value:
            code = spelling.argument_of_module(self.segment, self.node, value)
        if code is not None and len(text := ast.unparse(code)) <= MAX_NAME:
            is_closed = isinstance(code, ast.Name | ast.Attribute | ast.Subscript | ast.Call)
            return Text(text.removeprefix("self."), ATOM if is_closed else WORDS)
        return Text(role)

    def _told_apart(self, name: str, role: str) -> str:
        """After `x = f(x)`, two tensors have had one name."""
        if name == "grad":
            return "the variable grad"
        if self._nesting == 0 and name == self.segment.names.tag(self._event.id).split(" v")[0]:
            return f"old {name}"
        for earlier in self._roles[: self._roles.index(role)]:
            edge = self._edge(earlier)
            if edge and edge != self._edge(role) and name == self.segment.names.variable(*edge):
                return f"the other {name}"
        return name

    def _with_numbers(
        self, saved: TensorValue | None, made: TensorValue | None
    ) -> TensorValue | None:
        """An old trace gives a saved tensor no numbers, but may have them elsewhere."""
        value = saved or made
        if value is None or value.elements is not None or value.stats or self._nesting:
            return value
        return with_numbers(self.segment, value)

    def _result(self, role: str, output: int) -> Term:
        saved, made = self._saved(role), self.node.tensor(output)
        if made is None:
            return self._tensor(role)
        name = self._name_of_result(output)
        has_numbers = made.elements is not None or made.stats
        value = made if has_numbers else self._with_numbers(saved.value if saved else None, made)
        return Operand(name.text, value, name.binding)

    def _name_of_result(self, output: int) -> Text:
        return name_of(self.segment, (self._event.id, output), self._nesting, otherwise="result")

    def _gradient(self, name: str, output: int) -> Term:
        if output >= len(self._grads):  # the node has not run, so only the shape is known
            made = self.node.tensor(output)
            return Operand(
                name + self._suffix, made and TensorValue(0, 0, made.shape), is_gradient=True
            )
        grad = self._grads[output]
        if grad is None:  # nothing used this result
            made = self.node.tensor(output)
            is_piece = made and "grads" in "".join(self.entry.formulas.values())
            return call("zeros", Constant(made.shape)) if made and is_piece else ZERO
        return Operand(name, grad if isinstance(grad, TensorValue) else None, is_gradient=True)

    def _with_kept_dims(self, term: Term) -> Term:
        """As if the reduction had been made with `keepdim=True`."""
        if not (self.entry.reduces and isinstance(term, Operand) and term.value):
            return term
        shape, dim = self.input_shape(0), self._setting("dim")
        if shape is None or math.prod(term.value.shape) == 1:
            return term
        if len(shape) == len(term.value.shape):
            return term
        kept = dim and viewed(term, reduced(shape, dim.value))
        return kept or Call("viewed", (term, Operand("shape")))

    def _in_list(self, name: str, edge: int) -> Term:
        """For an operation on a list of tensors: the edge's place, tensor, or start along `dim`."""
        if name == "i":
            return Constant(edge)
        if name == "start":
            start = self._starts[edge]
            return Operand(name) if start is None else Constant(start)
        target = self._event.edges[edge]
        if not target[0]:
            return Operand("a constant", binding=WORDS)
        text = name_of(self.segment, target, self._nesting + 1)
        return Operand(text.text, tensor_at(self.segment, target), text.binding)

    @cached_property
    def _starts(self) -> list[int | None]:
        dim = self._setting("dim")
        return starts_in_cat(self.segment, self.node, dim.value if dim else None)


def name_of(segment: Segment, edge: events.Edge, nesting: int = 0, otherwise: str = "") -> Text:
    """The user's name for the tensor at an edge, or else a short expression for it."""
    known, key = _names.setdefault(segment, {}), (edge, nesting, otherwise)
    if key not in known:
        known[key] = _find_name(segment, edge, nesting, otherwise)
    return known[key]


def _find_name(segment: Segment, edge: events.Edge, nesting: int, otherwise: str) -> Text:
    names, node = segment.names, segment.nodes.get(edge[0])
    for _ in range(MAX_WRAPPERS):  # each hands its inputs on unchanged
        if node and node.wrapper and edge[1] < len(node.event.edges) and not names.variable(*edge):
            edge = node.event.edges[edge[1]]
            node = segment.nodes.get(edge[0])
    if variable := names.variable(*edge):
        tag = names.tag(edge[0])  # in a loop it counts the turns, as in "h₃"
        return Text(tag if tag.rstrip(_SUBSCRIPTS) == variable else variable)
    if node and (module := module_that_returned(node, edge[1])):
        return Text(f"{names.module(module)}(…)")
    if node and nesting <= MAX_NESTING:
        entry = entry_for(node.event.name)
        if entry and not any(each.node for each in tensors_in(node.event.outputs[1:])):
            text = Scope(segment, node, entry, nesting=nesting + 1).forward()
            if len(text.text) <= MAX_NAME and "Backward" not in text.text:
                return text
    name = otherwise or names.edge(*edge)
    if node and not otherwise and any(each.node for each in tensors_in(node.event.outputs[1:])):
        name = f"output {edge[1]} of {name}"
    return Text(name, WORDS if " " in name else ATOM)


def subscript(number: int) -> str:
    return str(number).translate(str.maketrans("0123456789", _SUBSCRIPTS))
