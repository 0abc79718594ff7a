"""Forward mode's rules, derived from what the operations already have (`tangents-run-forwards`).

A backward formula gives `grad @ J`, and forward mode needs `J @ tangent`. There are four cases:

    a linear operation    is its own Jacobian, so it is applied to the tangent
    a product             is linear in each factor: the product rule
    a pointwise one       has a diagonal J, so its formula works in both directions
    any other             `u @ J` is linear in u, and its derivative by u, given the tangent, is
                          `J @ tangent`: a backward pass through the backward formula
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeAlias

from teachgrad.core import observer
from teachgrad.core import tensor as _tensor
from teachgrad.core.engine import passes
from teachgrad.core.engine.complex_numbers import is_complex
from teachgrad.core.engine.loop import fit_to_inputs
from teachgrad.core.engine.modes import enable_grad, state
from teachgrad.core.engine.node import NO_EDGE, Node, filled, spec_of
from teachgrad.core.engine.op import Op
from teachgrad.core.engine.saved import SavedTensor
from teachgrad.core.errors import user_error

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

Tangents: TypeAlias = "Sequence[Tensor | None]"

# By the name of an operation's class, or of a class above it. Every view is linear too.
LINEAR = """
    SumBackward0 SumBackward1 SumToSize MeanBackward0 MeanBackward1 CumsumBackward0 CloneBackward0
    ToCopyBackward0 CatBackward0 StackBackward0 FlipBackward0 RollBackward0 RepeatBackward0
    IndexBackward0 IndexSelectBackward0 GatherBackward0 UnsafeViewBackward0 Resample
    SelectBackwardBackward0 SliceBackwardBackward0 RemoveBatchDimBackward0 EmbeddingBackward0
    ConjBackward0 FftC2CBackward0 FftR2CBackward0 FftC2RBackward0
""".split()  # noqa: SIM905
PRODUCTS = ["MmBackward0", "BmmBackward0", "MvBackward0", "DotBackward0"]


def derive(op: type[Op], args: Sequence[Any], given: Tangents, results: Sequence[Any]) -> Tangents:
    """A tangent for each result. `given` has one for each argument, or None."""
    tracked = [
        result is not None and result.dtype.is_differentiable
        for result in results[: op.tracked_results]
    ]
    if not any(tracked):
        return [None] * len(results)
    is_real = not any(map(is_complex, (*args, *results)))  # else the two directions differ
    found: Tangents
    with unobserved():
        if overwrites(op):
            found = [_of_overwrite(op, given, results[0])]
        elif op.is_view or _is(op, LINEAR):
            found = _of_linear(op, args, given)
        elif _is(op, PRODUCTS):
            found = [_of_product(op, args, given)]
        elif not op._recipe.formulas:
            raise user_error(
                NotImplementedError,
                f"Trying to use forward AD with {op.operation()}, which has no derivative.",
            )
        elif _is(op, ["Pointwise"]) and "reduction" not in op._recipe.arguments and is_real:
            found = [_of_pointwise(op, args, given, results[0])]
        else:
            found = _by_transposing(op, args, given, results)
    found = [*found, *[None] * (len(results) - len(found))]
    if observer.active and any(each is not None for each in found):
        node = _node_for(op, args, given, results)
        inputs = op._recipe.inputs_among(list(zip(args, given, strict=True)))
        observer.active.graph.carried_forward(node, inputs, zip(results, found, strict=True))
    return found


def overwrites(op: type[Op]) -> bool:
    """Whether the old value is of no account, as in `copy_` and `fill_`."""
    return _is(op, ["Overwrite"])


def _is(op: type[Op], names: Collection[str]) -> bool:
    return any(kind.__name__ in names for kind in op.__mro__)


def _of_overwrite(op: type[Op], given: Tangents, result: Tensor) -> Tensor:
    source = given[1] if _is(op, ["CopyBackwards", "FillBackward3"]) else None
    return result.new_zeros(result.shape) if source is None else _like(source, result)


def _of_linear(op: type[Op], args: Sequence[Any], given: Tangents) -> Tangents:
    arguments = [arg if t is None else t for arg, t in zip(args, given, strict=True)]
    for at in range(op._recipe.inputs[0], len(args)) if op._recipe.variadic else ():
        if given[at] is None:
            arguments[at] = args[at].new_zeros(args[at].shape)
    returned = op.apply(*arguments)
    return returned if isinstance(returned, tuple) else [returned]


def _of_product(op: type[Op], args: Sequence[Any], given: Tangents) -> Tensor:
    terms = [
        op.apply(*args[:at], t, *args[at + 1 :]) for at, t in enumerate(given) if t is not None
    ]
    return functools.reduce(operator.add, terms)


def _of_pointwise(op: type[Op], args: Sequence[Any], given: Tangents, result: Tensor) -> Any:
    node, terms = _node_for(op, args, given, [result]), []
    for edge, tangent in enumerate(op._recipe.inputs_among(given)):
        if tangent is not None:
            term = node._backward((_like(tangent, result),), {node.next_functions[edge][0]})[edge]
            terms += [] if term is None else [_like(term, result)]
    return functools.reduce(operator.add, terms) if terms else None


def _by_transposing(
    op: type[Op], args: Sequence[Any], given: Tangents, results: Sequence[Any]
) -> Tangents:
    node = _node_for(op, args, given, results)
    needed = {target for target, _ in node.next_functions} - {None}
    tensors = [each for each in (*args, *given) if isinstance(each, _tensor.Tensor)]
    create_graph = state.grad_enabled and any(each.requires_grad for each in tensors)
    with enable_grad():
        dummies = [filled(spec, 0).requires_grad_() if spec else None for spec in node._specs]
        sent = fit_to_inputs(node, node._backward(tuple(dummies), needed))
    pairs = [
        (grad, tangent)
        for grad, tangent in zip(sent, op._recipe.inputs_among(given), strict=True)
        if tangent is not None and grad is not None and grad.requires_grad
    ]
    present = [dummy for dummy in dummies if dummy is not None]
    if pairs:
        roots, seeds = zip(*pairs, strict=True)
        present = passes.grad(roots, present, seeds, None, create_graph, materialize_grads=True)
    found = iter(present if create_graph and pairs else [_untracked(each) for each in present])
    return [None if dummy is None else next(found) for dummy in dummies]


def _node_for(op: type[Op], args: Sequence[Any], given: Tangents, results: Sequence[Any]) -> Op:
    """A node outside any graph, with an edge for each input that has a tangent."""
    edges = []
    for arg, tangent in zip(*map(op._recipe.inputs_among, (args, given)), strict=True):
        end = Node()
        end._specs = () if tangent is None else (spec_of(arg),)
        edges.append(NO_EDGE if tangent is None else (end, 0))
    node = op(tuple(edges))
    with unobserved():
        node._keep_arguments(args)
        node._kept += tuple([SavedTensor(n, results[at]) for n, at, *_ in op._recipe.kept_results])
    node._specs = tuple(
        spec_of(result) if result is not None and result.dtype.is_differentiable else None
        for result in results[: op.tracked_results]
    )
    return node


def _like(tangent: Tensor, result: Tensor) -> Tensor:
    tangent = tangent.to(result.device, result.dtype)
    return tangent if tangent.shape == result.shape else tangent.expand(result.shape)


def _untracked(tensor: Tensor) -> Tensor:
    """Unlike `detach()`, this keeps the tangents of outer levels."""
    return _tensor.wrap(tensor._array, tensor) if tensor.requires_grad else tensor


@contextmanager
def unobserved() -> Iterator[None]:
    """Working out a rule is no part of the program: no trace and no pack hook sees it."""
    active, hooks = observer.active, state.saved_tensor_hooks
    observer.active, state.saved_tensor_hooks = None, ()
    try:
        yield
    finally:
        observer.active, state.saved_tensor_hooks = active, hooks
