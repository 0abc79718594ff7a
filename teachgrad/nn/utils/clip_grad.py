"""Limiting gradients, between `backward()` and the optimizer's `step()`."""

from __future__ import annotations

import types
from collections.abc import Iterable

from teachgrad.core.engine.modes import no_grad
from teachgrad.core.errors import user_error, warn
from teachgrad.core.operators.copies.joining import stack
from teachgrad.core.operators.creation.factories import zeros
from teachgrad.core.tensor import Tensor

# `foreach` chooses between PyTorch's kernels for the same result. teachgrad has one.


def _listed(tensors: Tensor | Iterable[Tensor]) -> list[Tensor]:
    return [tensors] if isinstance(tensors, Tensor) else list(tensors)


def _grads_of(parameters: Tensor | Iterable[Tensor]) -> list[Tensor]:
    return [grad for parameter in _listed(parameters) if (grad := parameter._grad) is not None]


def get_total_norm(
    tensors: Tensor | Iterable[Tensor], norm_type: float = 2.0, error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:  # fmt: skip
    """The norm of all the tensors, as if they were joined into one vector."""
    order = float(norm_type)
    with no_grad():
        norms = [tensor.norm(order) for tensor in _listed(tensors)]
        total = stack(norms).norm(order) if norms else zeros(())
    if error_if_nonfinite and not total.isfinite():
        raise user_error(
            RuntimeError,
            f"The total norm of order {order} for gradients is non-finite: it cannot be clipped.",
            fix="run backward under `torch.autograd.detect_anomaly()` to find the first NaN.",
        )
    return total


def clip_grads_with_norm_(
    parameters: Tensor | Iterable[Tensor], max_norm: float, total_norm: Tensor,
    foreach: bool | None = None,
) -> None:  # fmt: skip
    """Scale the gradients, whose joint norm is `total_norm`, down to `max_norm`."""
    with no_grad():
        factor = (float(max_norm) / (total_norm + 1e-6)).clamp(max=1.0)
        for grad in _grads_of(parameters):
            grad.mul_(factor)


def clip_grad_norm_(
    parameters: Tensor | Iterable[Tensor], max_norm: float, norm_type: float = 2.0,
    error_if_nonfinite: bool = False, foreach: bool | None = None,
) -> Tensor:  # fmt: skip
    """Scale all gradients alike, to a joint norm of at most `max_norm`. Returns the old norm."""
    listed = _listed(parameters)
    if not listed and isinstance(parameters, types.GeneratorType):
        warn("`parameters` is an empty generator, so nothing is clipped. Was it read before?")
    total_norm = get_total_norm(_grads_of(listed), norm_type, error_if_nonfinite)
    clip_grads_with_norm_(listed, max_norm, total_norm)
    return total_norm


def clip_grad_value_(
    parameters: Tensor | Iterable[Tensor], clip_value: float, foreach: bool | None = None
) -> None:
    """Clamp each element of each gradient. Unlike clipping the norm, this turns the gradient."""
    with no_grad():
        for grad in _grads_of(parameters):
            grad.clamp_(-float(clip_value), float(clip_value))
