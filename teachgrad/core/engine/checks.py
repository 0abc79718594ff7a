"""What the backward loop demands of the gradients that nodes and hooks hand back."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays.dtypes import dtype_of
from teachgrad.core.arrays.shapes import can_expand
from teachgrad.core.engine.node import spec_of
from teachgrad.core.errors import user_error

if TYPE_CHECKING:
    from teachgrad.core.engine.hooks import Hook
    from teachgrad.core.engine.node import Grads, Node, Spec
    from teachgrad.core.tensor import Tensor


def fit_to_inputs(node: Node, grads: Sequence[Tensor | None]) -> Grads:
    """Undo broadcasting and promotion, so that no formula has to (`fit-before-post-hooks`)."""
    fitted = list(grads)
    for index, (target, output_nr) in enumerate(node.next_functions):
        if target is not None and (grad := fitted[index]) is not None:
            spec = target._specs[output_nr]
            if spec is not None and spec != spec_of(grad):
                fitted[index] = _fit(node, index, grad, spec)
    return tuple(fitted)


def _fit(node: Node, index: int, grad: Tensor, spec: Spec) -> Tensor:
    shape, array_type, where = spec
    if not can_expand(shape, grad._array.shape):
        raise user_error(
            RuntimeError,
            f"Function {type(node).__name__} returned an invalid gradient at index {index}: its "
            f"shape is {list(grad.shape)}, and that input's shape is {list(shape)}.",
            fix="give each gradient the shape of its input, or a shape that sums down to it.",
        )
    if grad.device != where and shape and grad.ndim:  # a 0-d tensor mixes with any device
        raise user_error(
            RuntimeError,
            f"Function {type(node).__name__} returned an invalid gradient at index {index}: "
            f"expected device {where} but got {grad.device}.",
        )
    summed = grad.sum_to_size(shape)
    return summed if spec_of(summed) == spec else summed.to(where, dtype_of(array_type))


def check_grads(hook: Hook, old: Grads, returned: Any) -> Grads:
    """The gradients that go on after a node hook has `returned` (`results-are-checked`)."""
    if returned is None:
        return old
    if not isinstance(returned, tuple):
        raise user_error(
            TypeError,
            f"expected tuple, but hook '{hook.name}' returned {type(returned).__name__}.",
            fix="return None, or a tuple such as `(grad,)`.",
        )
    if len(returned) != len(old):
        raise user_error(
            RuntimeError,
            f"hook '{hook.name}' has returned an incorrect number of values: {len(returned)} "
            f"in place of {len(old)}.",
        )
    for before, after in zip(old, returned, strict=True):
        if after is not None and after is not before:
            check_grad(hook, before, after)
    return returned


def check_grad(hook: Hook, old: Tensor | None, new: Any) -> None:
    if old is None:
        raise user_error(
            RuntimeError,
            f"can't replace a None gradient with a non-None value, as hook '{hook.name}' tried to.",
            fix="return None where the hook was given None.",
        )
    if not isinstance(new, _tensor.Tensor):
        raise user_error(
            TypeError,
            f"expected Variable, but hook '{hook.name}' returned {type(new).__name__}.",
            fix="return a tensor to replace the gradient, or None to leave it as it is.",
        )
    if spec_of(old) == spec_of(new):
        return
    for what, attribute in ("type", "dtype"), ("type", "device"), ("size", "shape"):
        was, now = getattr(old, attribute), getattr(new, attribute)
        if was != now:
            raise user_error(
                RuntimeError,
                f"hook '{hook.name}' has changed the {what} of value, from {was} to {now}.",
                fix="a replacement must have the gradient's shape, dtype and device.",
            )


def freed_error(node_name: str) -> RuntimeError:
    return user_error(
        RuntimeError,
        f"Trying to backward through the graph a second time: the tensors that {node_name} saved "
        "have already been freed by an earlier pass.",
        fix="run the forward pass again, or `detach()` what is carried over from the last step, "
        "or give the earlier pass `retain_graph=True`.",
    )
