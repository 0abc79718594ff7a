"""What the engine demands of arguments and gradients, and what it says when they fall short."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays.batched import Level, levels_of, open_vmaps
from teachgrad.core.arrays.dtypes import dtype_of
from teachgrad.core.arrays.layout import repeats_elements
from teachgrad.core.arrays.promotion import can_cast
from teachgrad.core.arrays.shapes import can_expand
from teachgrad.core.engine.node import spec_of
from teachgrad.core.errors import user_error

if TYPE_CHECKING:
    from teachgrad.core.arrays import Array
    from teachgrad.core.engine.hooks import Hook
    from teachgrad.core.engine.node import Grads, Node, Spec
    from teachgrad.core.tensor import Tensor


def explain_failure(
    operation: str, args: Sequence[Any], inputs: Sequence[Any], cause: Exception
) -> Exception:
    """The array library's complaint, restated as PyTorch's type of error."""
    kind: type[Exception] = IndexError if isinstance(cause, IndexError) else RuntimeError
    are_tensors = all(isinstance(each, _tensor.Tensor) for each in inputs or args[:1])
    if isinstance(cause, TypeError | AttributeError) and not are_tensors:
        kind = TypeError
    given = ", ".join(
        f"a {arg.dtype} tensor {list(arg.shape)}"
        if isinstance(arg, _tensor.Tensor)
        else f"{arg!r:.40}"
        for arg in args
    )
    return user_error(kind, f"{operation} cannot work on ({given}): {cause}")


def check_can_overwrite(operation: str, memory: Array, array: Array) -> None:
    if array.shape != memory.shape:
        problem = f"output with shape {list(memory.shape)} doesn't match the broadcast shape "
        problem += str(list(array.shape))
    elif array.dtype is not memory.dtype and not can_cast(array.dtype, memory.dtype):
        problem = f"result type {dtype_of(array.dtype).legacy_name} can't be cast to the "
        problem += f"desired output type {dtype_of(memory.dtype).legacy_name}"
    elif repeats_elements(memory):
        problem = "more than one element of the written-to tensor refers to a single memory "
        problem += "location, as it is expanded"
    else:
        return
    raise user_error(
        RuntimeError,
        f"In-place {operation} failed: {problem}.",
        fix="use the out-of-place operation, as in `a = a + b` for `a += b`.",
    )


def fit(node: Node, index: int, grad: Tensor, spec: Spec) -> Tensor:
    """Sum and cast what `node` sends along edge `index`, until it is as `spec` says."""
    if not can_expand(spec.shape, grad._array.shape):
        raise user_error(
            RuntimeError,
            f"Function {type(node).__name__} returned an invalid gradient at index {index}: its "
            f"shape is {list(grad.shape)}, and that input's shape is {list(spec.shape)}.",
            fix="give each gradient the shape of its input, or a shape that sums down to it.",
        )
    is_elsewhere = grad.device is not spec.device
    if is_elsewhere and spec.shape and grad.ndim:  # a 0-d tensor mixes with any device
        raise user_error(
            RuntimeError,
            f"Function {type(node).__name__} returned an invalid gradient at index {index}: "
            f"expected device {spec.device} but got {grad.device}.",
        )
    for level in levels_of([grad._array]) if Level.alive else ():
        # Seen from outside a vmap, what its examples share was broadcast over them.
        if level not in spec.levels and level not in open_vmaps.levels:
            grad = grad._remove_batch_dim(0, level).sum(0)
    summed = grad if grad._array.shape == spec.shape else grad.sum_to_size(spec.shape)
    if summed._array.dtype.kind == "c" and spec.array_type.kind != "c":
        summed = summed.real.clone()  # a real input can only move along the real axis
    array_type = summed._array.dtype if spec.takes_any_type else spec.array_type
    if is_elsewhere or summed._array.dtype != array_type:
        return summed.to(spec.device, dtype_of(array_type))
    return summed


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
    changed = False
    for before, after in zip(old, returned, strict=True):
        changed = changed or after is not before
        if after is not None and after is not before:
            check_grad(hook, before, after)
    return (*returned,) if changed else old  # never the hook's own tuple (`accumulate-in-place`)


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
