"""`torch.autograd.functional`: derivatives of a function, where `grad` takes those of a graph.

All of them are built from one thing, the product of a vector and a Jacobian, which is what a
backward pass computes. `inputs` is a tensor or a tuple of them, and results mirror that form.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from teachgrad.autograd.forward_ad import dual_level, make_dual, unpack_dual
from teachgrad.core.engine.batches import add_batch_dim, batch_level, remove_batch_dim
from teachgrad.core.engine.modes import enable_grad
from teachgrad.core.engine.passes import grad
from teachgrad.core.errors import user_error
from teachgrad.core.functions import eye, stack
from teachgrad.core.operators.creation.factories import ones_like, zeros_like
from teachgrad.core.tensor import Tensor

__all__ = ["hessian", "hvp", "jacobian", "jvp", "vhp", "vjp"]

Tensors: TypeAlias = tuple[Tensor, ...]
Func: TypeAlias = Callable[..., Any]


def _as_tensors(value: Any, what: str) -> Tensors:
    values = value if isinstance(value, tuple) else (value,)
    for each in values:
        if not isinstance(each, Tensor):
            raise user_error(
                TypeError,
                f"The {what} must be either a Tensor or a tuple of Tensors, not {type(each)}.",
            )
    return values


class _Call:
    """One call of `func`, on inputs of its own, so that the caller's tensors are left alone."""

    def __init__(self, func: Func, inputs: Any, create_graph: bool, strict: bool) -> None:
        self.create_graph, self.strict = create_graph, strict
        self.inputs = tuple(
            x.view_as(x) if create_graph and x.requires_grad else x.detach().requires_grad_()
            for x in _as_tensors(inputs, "inputs")
        )
        returned = func(*self.inputs)
        self.outputs = _as_tensors(returned, "outputs of the user-provided function")
        self._many_inputs = isinstance(inputs, tuple)
        self._many_outputs = isinstance(returned, tuple)

    def product(
        self, outputs: Tensors, inputs: Tensors, vectors: Sequence[Tensor], again: bool = False
    ) -> Tensors:
        """`vectors` times the Jacobian of `outputs`. Set `again` if it will be differentiated."""
        live = [pair for pair in zip(outputs, vectors, strict=True) if pair[0].requires_grad]
        self._check(len(live) == len(outputs), "does not require gradients")
        tracking = again or self.create_graph
        found = [None] * len(inputs)
        if live:
            roots, seeds = zip(*live, strict=True)
            found = grad(roots, inputs, seeds, True, tracking, allow_unused=True)
        self._check(all(each is not None for each in found), "is independent of an input")
        products = [zeros_like(x) if g is None else g for g, x in zip(found, inputs, strict=True)]
        if tracking:
            self._check(all(each.requires_grad for each in products), "has a constant derivative")
        return tuple(products)

    def _check(self, holds: bool, problem: str) -> None:
        if self.strict and not holds:
            raise user_error(
                RuntimeError,
                f"The user-provided function, or its derivative, {problem}. This is not allowed in "
                "strict mode.",
                fix="pass `strict=False` to get zeros there.",
            )

    def transposed_product(self, outputs: Tensors, vectors: Tensors) -> Tensors:
        """The Jacobian J times `vectors`. `u J` is linear in u, and its own Jacobian is Jᵀ."""
        dummies = tuple(zeros_like(y, requires_grad=y.dtype.is_differentiable) for y in outputs)
        products = self.product(outputs, self.inputs, dummies, again=True)
        return self.product(products, dummies, vectors)

    def gradient(self) -> Tensors:
        """Of a function with one number for a result, ready to be differentiated again."""
        if self._many_outputs or self.outputs[0].numel() != 1:
            raise user_error(
                RuntimeError,
                "The function should return a single Tensor, and that should contain a single "
                "element: only then is there a Hessian.",
            )
        return self.product(self.outputs, self.inputs, [ones_like(self.outputs[0])], again=True)

    def blocks(self, output: Tensor, vectorize: bool) -> Tensors:
        """The Jacobian of `output` for each input: a pass for each element, or one under vmap."""
        check_real([output])
        rows, flat = [], output.reshape(-1)
        if vectorize and len(flat):
            with batch_level(len(flat)) as level:
                one_hots = add_batch_dim(
                    eye(len(flat), dtype=flat.dtype, device=flat.device), 0, level
                )
                found = self.product((flat,), self.inputs, [one_hots])
                return tuple(
                    remove_batch_dim(g, 0, level).reshape(output.shape + g.shape) for g in found
                )
        for index in range(len(flat)):
            one_hot = zeros_like(flat)
            one_hot[index] = 1
            rows.append(self.product((flat,), self.inputs, [one_hot]))
        shapes = [(*output.shape, *x.shape) for x in self.inputs]
        if not rows:
            return tuple(x.new_zeros(shape) for x, shape in zip(self.inputs, shapes, strict=True))
        columns = zip(*rows, strict=True)
        return tuple(stack(each).view(shape) for each, shape in zip(columns, shapes, strict=True))

    def like_inputs(self, values: Sequence[Any]) -> Any:
        return self._shaped(values, self._many_inputs)

    def like_outputs(self, values: Sequence[Any]) -> Any:
        return self._shaped(values, self._many_outputs)

    def _shaped(self, values: Sequence[Any], many: bool) -> Any:
        if not self.create_graph:
            values = [each.detach() if isinstance(each, Tensor) else each for each in values]
        return tuple(values) if many else values[0]


def _vectors(v: Any, beside: Tensors) -> Tensors:
    if v is None:
        if len(beside) != 1 or beside[0].numel() != 1:
            raise user_error(
                RuntimeError, "The vector v can only be None where it would have a single element."
            )
        return (ones_like(beside[0]),)
    vectors = _as_tensors(v, "v")
    given, needed = ([list(each.shape) for each in group] for group in (vectors, beside))
    if given != needed:
        raise user_error(RuntimeError, f"v has invalid size: it should be {needed}, not {given}.")
    return vectors


def _check_strategy(strategy: str, vectorize: bool, strict: bool) -> None:
    if strategy not in ("reverse-mode", "forward-mode"):
        raise user_error(
            AssertionError,
            f"strategy should be 'reverse-mode' or 'forward-mode', not {strategy!r}.",
        )
    if strategy == "forward-mode" and not vectorize:
        raise user_error(NotImplementedError, "The forward-mode strategy needs `vectorize=True`.")
    if vectorize and strict:
        raise user_error(RuntimeError, "`strict=True` and `vectorize=True` do not go together.")


def _forward_jacobian(func: Func, inputs: Any, create_graph: bool) -> Any:
    """One run of `func` under vmap, with a column of the identity for each example's tangent."""
    if create_graph:
        raise user_error(NotImplementedError, "The forward-mode strategy takes no `create_graph`.")
    primals = _as_tensors(inputs, "inputs")
    with batch_level(sum(each.numel() for each in primals)) as level, dual_level():
        tangents = [add_batch_dim(each, 0, level) for each in identity_for(primals)]
        returned = func(*map(make_dual, primals, tangents))
        rows = []
        for output in _as_tensors(returned, "outputs of the user-provided function"):
            tangent = unpack_dual(output).tangent
            columns = zeros_like(output) if tangent is None else tangent
            row = blocks_of(remove_batch_dim(columns, output.ndim, level), primals)
            rows.append(tuple(row) if isinstance(inputs, tuple) else row[0])
    return tuple(rows) if isinstance(returned, tuple) else rows[0]


def check_real(tensors: Sequence[Tensor]) -> None:
    if any(each.is_complex() for each in tensors):
        raise user_error(
            RuntimeError,
            "Expected all inputs and outputs to be real but received a complex tensor: one "
            "Jacobian cannot describe both of its parts.",
            fix="pass the parts as real numbers, with `view_as_real` and `view_as_complex`.",
        )


def identity_for(tensors: Sequence[Tensor]) -> list[Tensor]:
    """The identity over all their elements, cut into a batch of one-hot tensors for each."""
    check_real(tensors)
    counts = [each.numel() for each in tensors]
    parts = eye(sum(counts), device=tensors[0].device).split(counts, 1)
    pairs = zip(parts, tensors, strict=True)
    return [part.to(like).reshape(len(part), *like.shape) for part, like in pairs]


def blocks_of(columns: Tensor, inputs: Sequence[Tensor]) -> list[Tensor]:
    """Cut the last dimension, which runs over the elements of all `inputs`, into their shapes."""
    pairs = zip(columns.split([each.numel() for each in inputs], -1), inputs, strict=True)
    return [part.reshape(columns.shape[:-1] + input.shape) for part, input in pairs]


@enable_grad()
def vjp(
    func: Func, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """The result of `func`, and `v` times its Jacobian."""
    call = _Call(func, inputs, create_graph, strict)
    products = call.product(call.outputs, call.inputs, _vectors(v, call.outputs))
    return call.like_outputs(call.outputs), call.like_inputs(products)


@enable_grad()
def jvp(
    func: Func, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """The result of `func`, and its Jacobian times `v`."""
    call = _Call(func, inputs, create_graph, strict)
    products = call.transposed_product(call.outputs, _vectors(v, call.inputs))
    return call.like_outputs(call.outputs), call.like_outputs(products)


@enable_grad()
def vhp(
    func: Func, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """The result of `func`, and `v` times its Hessian."""
    call = _Call(func, inputs, create_graph, strict)
    products = call.product(call.gradient(), call.inputs, _vectors(v, call.inputs))
    return call.like_outputs(call.outputs), call.like_inputs(products)


@enable_grad()
def hvp(
    func: Func, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """The result of `func`, and its Hessian times `v`. For a smooth `func`, `vhp` is the same."""
    call = _Call(func, inputs, create_graph, strict)
    products = call.transposed_product(call.gradient(), _vectors(v, call.inputs))
    return call.like_outputs(call.outputs), call.like_inputs(products)


@enable_grad()
def jacobian(
    func: Func,
    inputs: Any,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    strategy: str = "reverse-mode",
) -> Any:
    """Entry `[i][j]` has the shape of output `i` followed by that of input `j`."""
    _check_strategy(strategy, vectorize, strict)
    if strategy == "forward-mode":
        return _forward_jacobian(func, inputs, create_graph)
    call = _Call(func, inputs, create_graph, strict)
    return call.like_outputs(
        [call.like_inputs(call.blocks(each, vectorize)) for each in call.outputs]
    )


@enable_grad()
def hessian(
    func: Func,
    inputs: Any,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    outer_jacobian_strategy: str = "reverse-mode",
) -> Any:
    """The Jacobian of the gradient."""
    _check_strategy(outer_jacobian_strategy, vectorize, strict)

    def gradient(*duals: Tensor) -> Any:
        tracked = tuple(x if x.requires_grad else x.requires_grad_() for x in duals)
        call = _Call(func, tracked if isinstance(inputs, tuple) else tracked[0], True, strict)
        return call.like_inputs(call.gradient())

    if outer_jacobian_strategy == "forward-mode":
        return _forward_jacobian(gradient, inputs, create_graph)
    call = _Call(func, inputs, create_graph, strict)
    return call.like_inputs(
        [call.like_inputs(call.blocks(each, vectorize)) for each in call.gradient()]
    )
