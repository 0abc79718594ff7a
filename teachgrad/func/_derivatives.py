"""`vjp`, `grad` and `jvp`. The first two are ordinary backward passes (`transforms-use-passes`)."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

from teachgrad.autograd.forward_ad import check_pair
from teachgrad.core.engine import passes
from teachgrad.core.engine.accumulate import AccumulateGrad, edge_of
from teachgrad.core.engine.forward_mode import ForwardMode
from teachgrad.core.engine.layers import using
from teachgrad.core.engine.modes import enable_grad, inference_mode, inside_transform, state
from teachgrad.core.engine.node import Node
from teachgrad.core.errors import user_error
from teachgrad.core.functions import ones_like, zeros_like
from teachgrad.core.tensor import Tensor, wrap
from teachgrad.utils._pytree import spread_over, tree_flatten, tree_leaves, tree_map, tree_unflatten

Func: TypeAlias = Callable[..., Any]
Argnums: TypeAlias = int | tuple[int, ...]


class Linearized:
    """One call of a function, with a graph from its inputs to its outputs."""

    def __init__(self, name: str, func: Func, primals: Any, has_aux: bool) -> None:
        if state.saved_tensor_hooks:
            raise user_error(RuntimeError, _NO_SAVED_TENSOR_HOOKS)
        self.is_recorded = state.grad_enabled  # whether the caller may differentiate all this
        given, self.input_form = tree_flatten(primals)
        check_tensors(name, "inputs", given)
        refusal = state.saved_tensor_hooks_refusal
        try:
            state.saved_tensor_hooks_refusal = _NO_SAVED_TENSOR_HOOKS
            with inside_transform(), inference_mode(False), enable_grad():
                self.inputs = [self._own(each) for each in given]
                returned = func(*tree_unflatten(self.inputs, self.input_form))
        finally:
            state.saved_tensor_hooks_refusal = refusal
            for each in getattr(self, "inputs", ()):
                vars(each)["_is_finished"] = each.is_leaf
        returned, aux = split_aux(name, returned, has_aux)
        self.outputs, self.output_form = tree_flatten(returned)
        check_tensors(name, "outputs", self.outputs)
        self.is_outer_tracked = self._reaches_outside(self.outputs)
        self.value = self._for_the_caller(returned, self.is_outer_tracked)
        self.aux = self._for_the_caller(aux, self._reaches_outside(tree_leaves(aux)))

    def _own(self, given: Tensor) -> Tensor:
        """A tensor that stands only for this call's input, with any history that it has."""
        if self.is_recorded and given.requires_grad:
            return given.view_as(given)
        source = given.clone() if given.is_inference() else given
        return wrap(source._array, source).requires_grad_()

    def _reaches_outside(self, values: Iterable[Any]) -> bool:
        """Whether these depend on a tracked tensor other than the inputs of finished transforms."""
        stack = [edge_of(each)[0] for each in values if isinstance(each, Tensor)]
        seen: set[Node | None] = {None}
        while stack and self.is_recorded:
            if (node := stack.pop()) is None or node in seen:
                continue
            if isinstance(node, AccumulateGrad) and not vars(node.variable).get("_is_finished"):
                return True
            seen.add(node)
            stack += [target for target, _ in node.next_functions]
        return False

    def _for_the_caller(self, tree: Any, keeps_graph: bool) -> Any:
        def untracked(value: Any) -> Any:  # unlike `detach()`, this keeps a tangent
            return wrap(value._array, value) if isinstance(value, Tensor) else value

        return tree if keeps_graph else tree_map(untracked, tree)

    def pull_back(
        self, cotangents: Sequence[Tensor], retain_graph: bool, create_graph: bool | None = None
    ) -> Any:
        """`cotangents` times the Jacobian, in the form of the inputs."""
        if create_graph is None:
            is_needed = self.is_outer_tracked or any(each.requires_grad for each in cotangents)
            create_graph = state.grad_enabled and is_needed
        live = [
            pair for pair in zip(self.outputs, cotangents, strict=True) if pair[0].requires_grad
        ]
        found = [None] * len(self.inputs)
        if live:
            roots, seeds = zip(*live, strict=True)
            retain_graph = retain_graph or create_graph
            with inside_transform():
                found = passes.grad(
                    roots, self.inputs, seeds, retain_graph, create_graph, True, True
                )
        grads = [zeros_like(x) if g is None else g for g, x in zip(found, self.inputs, strict=True)]
        return tree_unflatten(grads, self.input_form)


_NO_SAVED_TENSOR_HOOKS = (
    "torch.func.{grad, vjp, jacrev, hessian} don't yet support saved tensor hooks, and so no "
    "checkpoint either."
)


def check_tensors(name: str, what: str, values: Sequence[Any]) -> None:
    if not values:
        raise user_error(RuntimeError, f"{name}: Expected at least one tensor among the {what}.")
    for value in values:
        if not isinstance(value, Tensor):
            kind = ValueError if what == "inputs" and name != "jvp" else RuntimeError
            raise user_error(
                kind, f"{name}: Expected the {what} to be Tensors, got {type(value).__name__}."
            )


def split_aux(name: str, returned: Any, has_aux: bool) -> tuple[Any, Any]:
    if not has_aux:
        return returned, None
    if not (isinstance(returned, tuple) and len(returned) == 2):
        raise user_error(
            RuntimeError, f"{name}: with has_aux=True the function should return (output, aux)."
        )
    return returned


def of_chosen(
    func: Func, argnums: Argnums, args: Sequence[Any], kwargs: dict[str, Any]
) -> tuple[Func, tuple[Any, ...]]:
    """`func` as a function of only the arguments at `argnums`, and those arguments."""
    chosen = argnums if isinstance(argnums, tuple) else (argnums,)
    if not chosen or not all(isinstance(at, int) and -len(args) <= at < len(args) for at in chosen):
        raise user_error(
            RuntimeError, f"Got argnums={argnums!r}, but only {len(args)} positional inputs."
        )
    positions = [at % len(args) for at in chosen]
    if len(set(positions)) < len(positions):
        raise user_error(RuntimeError, f"argnums elements must be unique, got {argnums}.")

    def partial(*values: Any) -> Any:
        replaced = dict(zip(positions, values, strict=True))
        return func(*[replaced.get(at, arg) for at, arg in enumerate(args)], **kwargs)

    return partial, tuple([args[at] for at in positions])


def vjp(func: Func, *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """The result of `func`, and a function that multiplies a cotangent by its Jacobian."""
    call = Linearized("vjp", func, primals, has_aux)
    for output in call.outputs:
        if not output.dtype.is_differentiable:
            raise user_error(
                RuntimeError,
                f"vjp: All outputs must be floating-point or complex, and one is {output.dtype}.",
                fix="return the others as `aux`, with `has_aux=True`.",
            )

    def vjp_fn(cotangents: Any, retain_graph: bool = True, create_graph: bool | None = None) -> Any:
        flat = spread_over(cotangents, call.output_form, whole=True)
        if flat is None:
            raise user_error(
                RuntimeError, "Expected pytree structure of cotangents to be that of the outputs."
            )
        return call.pull_back(flat, retain_graph, create_graph)

    return (call.value, vjp_fn, call.aux) if has_aux else (call.value, vjp_fn)


def grad_and_value(func: Func, argnums: Argnums = 0, has_aux: bool = False) -> Func:
    """Like `grad`, and the new function also returns what `func` did."""

    @functools.wraps(func, updated=())
    def with_gradient(*args: Any, **kwargs: Any) -> Any:
        call = Linearized("grad", *of_chosen(func, argnums, args, kwargs), has_aux)
        output = call.outputs[0]
        if call.output_form.type or output.ndim:
            what = call.output_form.type or f"a tensor of shape {list(output.shape)}"
            raise user_error(
                RuntimeError,
                f"grad: Expected f(*args) to return a scalar Tensor, got {what}.",
                fix="reduce it with `.sum()`, or use `vjp` or `jacrev`.",
            )
        if output.is_complex():
            raise user_error(
                RuntimeError,
                "grad can be implicitly created only for real scalar outputs, and this is complex.",
                fix="make the result real, as with `.abs()` or `.real`.",
            )
        grads = call.pull_back([ones_like(output)], retain_graph=False)
        value = (call.value, call.aux) if has_aux else call.value
        return grads if isinstance(argnums, tuple) else grads[0], value

    return with_gradient


def grad(func: Func, argnums: Argnums = 0, has_aux: bool = False) -> Func:
    """A function that returns the gradient of `func` for the arguments at `argnums`."""
    with_value = grad_and_value(func, argnums, has_aux)

    @functools.wraps(func, updated=())
    def gradient(*args: Any, **kwargs: Any) -> Any:
        grads, value = with_value(*args, **kwargs)
        return (grads, value[1]) if has_aux else grads

    return gradient


def jvp(
    func: Func, primals: Any, tangents: Any, *, strict: bool = False, has_aux: bool = False
) -> tuple[Any, ...]:
    """The result of `func`, and its Jacobian times `tangents`, both from one run."""
    if not isinstance(primals, tuple):
        raise user_error(RuntimeError, "jvp: Expected primals to be a tuple, as in `(x,)`.")
    values, form = tree_flatten(primals)
    directions = spread_over(tangents, form, whole=True)
    if directions is None:
        raise user_error(RuntimeError, "jvp: primals and tangents must have the same structure.")
    check_tensors("jvp", "inputs", values + directions)
    layer = ForwardMode()
    try:
        with inside_transform(), using(*state.layers, layer):
            for pair in zip(values, directions, strict=True):
                check_pair(*pair)
            duals = map(layer.make_dual, values, directions)
            returned, aux = split_aux("jvp", func(*tree_unflatten(duals, form)), has_aux)
        outputs, form = tree_flatten(returned)
        check_tensors("jvp", "outputs", outputs)
        found = [layer.tangent_of(output) for output in outputs]
    finally:
        layer.close()
    if strict and any(tangent is None for tangent in found):
        raise user_error(
            RuntimeError,
            "jvp(strict=True): an output of the function is independent of its inputs.",
        )
    found = [zeros_like(y) if t is None else t for t, y in zip(found, outputs, strict=True)]
    return (returned, tree_unflatten(found, form), aux)[: 3 if has_aux else 2]


def linearize(func: Func, *primals: Any) -> tuple[Any, Func]:
    """The result of `func`, and its `jvp` at `primals`. Each call of that runs `func` again."""
    return func(*primals), lambda *tangents: jvp(func, primals, tangents)[1]
