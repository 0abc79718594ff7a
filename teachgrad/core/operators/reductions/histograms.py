"""`histogram`: how many elements fall between each two edges."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from teachgrad import return_types
from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays import Array, xp
from teachgrad.core.arrays.indices import add_at
from teachgrad.core.arrays.shapes import as_int
from teachgrad.core.errors import user_error
from teachgrad.core.operators.arguments import FLOATS, check_kind, check_tensors
from teachgrad.core.operators.creation.patterns import linspace
from teachgrad.core.operators.pointwise.underivable import Underivable

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["histogram"]


class Histogram(Underivable):
    name_in_errors = "histogram"
    operands = ("input",)

    @staticmethod
    def forward(input: Array, edges: Array, weight: Array | None, density: bool) -> Array:
        check_kind("histogram", input.dtype, FLOATS)
        module, values, count = xp(input), input.reshape(-1), len(edges) - 1
        inside = (values >= edges[0]) & (values <= edges[-1])
        # The last bin holds its right edge too.
        places = (module.searchsorted(edges, values, side="right") - 1).clip(0, count - 1)
        amounts = module.where(inside, 1.0 if weight is None else weight.reshape(-1), 0.0)
        totals = module.zeros(count)
        add_at(totals, (places,), amounts)
        if density:
            totals = totals / totals.sum() / (edges[1:] - edges[:-1])
        return totals.astype(input.dtype)


def _even_edges(input: Tensor, bins: int, range: Sequence[float] | None) -> Tensor:
    if range is None:
        range = [each.item() for each in input.detach().aminmax()] if input.numel() else (0, 1)
    if bins < 1 or len(range) != 2 or not 0 <= range[1] - range[0] < math.inf:
        raise user_error(
            RuntimeError,
            f"histogram needs bins > 0 and a finite range from min to max. Got {bins} bins over "
            f"{list(range)}.",
        )
    low, high = range
    margin = 0.5 if low == high else 0
    return linspace(low - margin, high + margin, bins + 1, dtype=input.dtype, device=input.device)


def histogram(
    input: Tensor,
    bins: int | Tensor = 100,
    *,
    range: Sequence[float] | None = None,
    weight: Tensor | None = None,
    density: bool = False,
) -> Any:
    """`bins` is a number of equal bins, or their edges. The counts have no gradient."""
    check_tensors("histogram", input=input)
    if not isinstance(bins, _tensor.Tensor):
        edges = _even_edges(input, as_int(bins, "bins"), range)
    elif range is not None:
        raise user_error(TypeError, "histogram() takes a range or the edges of the bins, not both.")
    else:
        edges = bins.detach().clone()
    fits = weight is None or (weight.shape == input.shape and weight.dtype is input.dtype)
    if edges.ndim != 1 or len(edges) < 2 or edges.dtype is not input.dtype or not fits:
        raise user_error(
            RuntimeError,
            "histogram needs a row of two or more edges and a weight for each element, all of "
            f"the input's dtype ({input.dtype}).",
        )
    return return_types.histogram(Histogram.apply(input, edges, weight, density), edges)
