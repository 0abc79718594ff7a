"""A tensor as text: its elements, then whatever they do not already say about it."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays import dtypes
from teachgrad.core.arrays.batched import BatchedArray
from teachgrad.core.arrays.text import PrintOptions, elements_text
from teachgrad.core.engine.forward_mode import tangent_of

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["set_printoptions"]

_options = PrintOptions()
_PROFILES = {
    "default": PrintOptions(),
    "short": PrintOptions(precision=2, edgeitems=2),
    "full": PrintOptions(threshold=float("inf")),
}


def set_printoptions(
    precision: int | None = None,
    threshold: float | None = None,
    edgeitems: int | None = None,
    linewidth: int | None = None,
    profile: str | None = None,
    sci_mode: bool | None = None,
) -> None:
    """Set how tensors print. An omitted option is kept, but `sci_mode` goes back to automatic."""
    settings = vars(_options)
    if profile in _PROFILES:
        settings.update(vars(_PROFILES[profile]))
    given = zip(settings, (precision, threshold, edgeitems, linewidth), strict=False)
    settings.update({name: value for name, value in given if value is not None}, sci_mode=sci_mode)


def describe(input: Tensor) -> str:
    kind, array = type(input), input._array
    if type(array) is BatchedArray:
        whole = describe(_tensor.wrap(array.data))
        return (
            f"BatchedTensor(shape={list(array.shape)}, value=\n{textwrap.indent(whole, '    ')}\n)"
        )
    own = kind is _tensor.Tensor or kind.__module__ == "teachgrad.nn.parameter"
    opening = "tensor(" if own else f"{kind.__name__}("
    text = opening + elements_text(input._array, len(opening), _options)
    column = len(text.rpartition("\n")[2]) + 2
    for remark in _remarks(input):
        if column + len(remark) + 2 > _options.linewidth:
            text += f",\n{' ' * len(opening)}{remark}"
            column = len(opening) + len(remark)
        else:
            text += f", {remark}"
            column += len(remark) + 2
    return text + ")"


def _remarks(input: Tensor) -> list[str]:
    remarks = []
    if input.is_cuda:
        remarks.append(f"device='{input.device}'")
    evident = [dtypes.get_default_dtype()]
    if input._array.size:
        evident += [dtypes.int64, dtypes.bool_, evident[0].to_complex()]
    if not _options.edgeitems or (input._array.size == 0 and input.ndim != 1):
        remarks.append(f"size={tuple(input.shape)}")
    if input.dtype not in evident:
        remarks.append(f"dtype={input.dtype}")
    if maker := _maker(input):
        remarks.append(f"grad_fn=<{maker}>")
    elif input.requires_grad:
        remarks.append("requires_grad=True")
    if (tangent := tangent_of(input)) is not None:
        remarks.append(f"tangent={describe(tangent)}")
    return remarks


def _maker(input: Tensor) -> str | None:
    try:
        node = input.grad_fn
    except RuntimeError:  # a view whose history a write has made impossible
        return "Invalid"
    return None if node is None else type(node).__name__


def format_(input: Tensor, spec: str) -> str:
    if input.ndim == 0 and type(input) is _tensor.Tensor:
        return format(input._array.item(), spec)
    return object.__format__(input, spec)
