"""A model's parameters as one long vector, and back."""

from __future__ import annotations

from collections.abc import Iterable

from teachgrad.core.errors import user_error
from teachgrad.core.operators.copies.joining import cat
from teachgrad.core.tensor import Tensor, wrap


def parameters_to_vector(parameters: Iterable[Tensor]) -> Tensor:
    return cat([parameter.view(-1) for parameter in parameters])


def vector_to_parameters(vec: Tensor, parameters: Iterable[Tensor]) -> None:
    """Make each parameter show its part of `vec`. They share its memory afterwards."""
    if not isinstance(vec, Tensor):
        raise user_error(TypeError, f"expected torch.Tensor, but got {type(vec).__name__}.")
    values, start = wrap(vec._array), 0
    for parameter in parameters:
        parameter.data = values[start : start + parameter.numel()].view_as(parameter)
        start += parameter.numel()
