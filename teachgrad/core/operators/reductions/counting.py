"""Counting elements, and finding the distinct ones."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NoReturn

from teachgrad.core.arrays import Array, Number, Shape, xp
from teachgrad.core.arrays.ordering import as_int64, row_order
from teachgrad.core.arrays.reading import as_number
from teachgrad.core.arrays.reducing import drop_dims
from teachgrad.core.arrays.shapes import Dims, as_int, wrap_dim
from teachgrad.core.engine.op import Op
from teachgrad.core.errors import user_error
from teachgrad.core.operators.arguments import FLOATS, along_dims, check_kind
from teachgrad.core.operators.reductions.summing import reduced_dims

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["all", "any", "bincount", "count_nonzero", "histc", "unique", "unique_consecutive"]


class Quantify(Op):
    @staticmethod
    def forward(input: Array, name: str, dim: Shape, keepdim: bool) -> Array:
        answer = drop_dims(getattr(input, name)(dim, keepdims=True), dim, keepdim)
        return answer.astype("uint8") if input.dtype.kind == "u" else answer  # masks, of old


def _quantify(name: str, input: Tensor, dim: Dims, keepdim: bool) -> Tensor:
    none_at_all = isinstance(dim, tuple | list) and not dim  # for `sum`, that would mean all
    dims = () if none_at_all else reduced_dims(input, dim, keepdim)
    return Quantify.apply(input, name, dims, keepdim)


@along_dims
def all(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    return _quantify("all", input, dim, keepdim)


@along_dims
def any(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    return _quantify("any", input, dim, keepdim)


@along_dims
def count_nonzero(input: Tensor, dim: Dims = None) -> Tensor:
    return (input != 0).sum(dim)


class Distinct(Op):
    """Finds the distinct values, which of them each element is, and their counts."""

    def d_input(self) -> NoReturn:
        raise user_error(
            NotImplementedError,
            "the derivative for 'unique' is not implemented.",
            fix="find the positions on a detached tensor, and index the tracked one with them.",
        )


def _runs(rows: Array) -> tuple[Array, Array, Array]:
    """Merge each run of equal rows."""
    module = xp(rows)
    is_new = module.ones(len(rows), bool)
    is_new[1:] = (rows[1:] != rows[:-1]).any(tuple(range(1, rows.ndim)))
    starts = module.flatnonzero(is_new)
    ends = module.concatenate([starts[1:], module.full(min(len(rows), 1), len(rows))])
    return rows[starts], is_new.cumsum(dtype="int64") - 1, as_int64(ends - starts)


class UniqueConsecutiveBackward0(Distinct):
    @staticmethod
    def forward(input: Array, dim: int | None) -> tuple[Array, Array, Array]:
        if dim is None:
            values, inverse, counts = _runs(input.reshape(-1))
            return values, inverse.reshape(input.shape), counts
        values, inverse, counts = _runs(xp(input).moveaxis(input, dim, 0))
        return xp(input).moveaxis(values, 0, dim), inverse, counts


class Unique2Backward0(Distinct):
    @staticmethod
    def forward(input: Array, dim: int | None) -> tuple[Array, Array, Array]:
        # Sort, then merge the runs. CuPy's own `unique` waits for the GPU to compare two rows.
        module = xp(input)
        rows = input.reshape(-1) if dim is None else module.moveaxis(input, dim, 0)
        order = row_order(rows)
        values, run_numbers, counts = _runs(rows[order])
        inverse = module.empty_like(run_numbers)
        inverse[order] = run_numbers
        if dim is None:
            return values, inverse.reshape(input.shape), counts
        return module.moveaxis(values, 0, dim), inverse, counts


class UniqueDimBackward0(Unique2Backward0):
    pass


def _distinct(op: type[Op], input: Tensor, dim: int | None, *asked_for: bool) -> Any:
    values, *extras = op.apply_all(input, None if dim is None else wrap_dim(dim, input.ndim))
    extras = [extra for extra, asked in zip(extras, asked_for, strict=True) if asked]
    return (values, *extras) if extras else values


@along_dims
def unique(
    input: Tensor,
    sorted: bool = True,  # False allows any order, and sorted is one
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    op = Unique2Backward0 if dim is None else UniqueDimBackward0
    return _distinct(op, input, dim, return_inverse, return_counts)


@along_dims
def unique_consecutive(
    input: Tensor, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
) -> Any:
    return _distinct(UniqueConsecutiveBackward0, input, dim, return_inverse, return_counts)


class Bincount(Op):
    @staticmethod
    def forward(input: Array, weights: Array | None, minlength: int) -> Array:
        check_kind("bincount", input.dtype, "iu")
        if input.ndim != 1 or (input < 0).any() or minlength < 0:
            raise user_error(
                RuntimeError,
                "bincount only supports 1-d non-negative integral inputs, and minlength >= 0.",
            )
        if not input.size:
            return xp(input).zeros(minlength, "int64")
        counts = xp(input).bincount(input.astype("intp", copy=False), weights, minlength)
        if weights is None:
            return as_int64(counts)
        return counts.astype("float32") if weights.dtype == "float32" else counts


@along_dims
def bincount(input: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Tensor:
    """How often each of 0, 1, 2, … occurs, or the total of its `weights`."""
    return Bincount.apply(input, weights, as_int(minlength, "minlength"))


class Histc(Op):
    @staticmethod
    def forward(input: Array, bins: int, low: float, high: float) -> Array:
        check_kind("histc", input.dtype, FLOATS)
        module = xp(input)
        if low == high and input.size:
            low, high = float(input.min()), float(input.max())
        if low == high:
            low, high = low - 1, high + 1
        if bins < 1 or not 0 < high - low < float("inf"):
            raise user_error(
                RuntimeError,
                f"histc needs bins > 0 and a finite range with max larger than min. Got {bins} "
                f"bins over [{low}, {high}].",
            )
        inside = input[(input >= low) & (input <= high)]
        places = ((inside - low) * bins / (high - low)).astype("int64")
        return Bincount.forward(module.minimum(places, bins - 1), None, bins).astype(input.dtype)


@along_dims
def histc(input: Tensor, bins: int = 100, min: Number = 0, max: Number = 0) -> Tensor:
    """Counts in equal bins from `min` to `max`. By default, over the range of the data."""
    return Histc.apply(input, as_int(bins, "bins"), as_number(min, "min"), as_number(max, "max"))
