"""Images made from other images, each pixel as a weighted sum of a few of the old ones.

Average pooling, interpolation and padding by reflection are all of this kind, and all can be done
one axis at a time. So each needs only to say, for one axis, where a new position looks. The
gradient follows the same links the other way.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np

from teachgrad.core.arrays.backend import Array, Shape, xp
from teachgrad.core.arrays.devices import constant
from teachgrad.core.arrays.reducing import widened

Links: TypeAlias = list[tuple[int, float]]  # old positions, each with its weight


@dataclass(frozen=True)
class Resampling:
    """A plan for the last `len(input_size)` dimensions of an array."""

    input_size: Shape
    output_size: Shape

    def links(self, axis: int, position: int) -> Links:
        raise NotImplementedError

    def divisors(self) -> Array | None:
        """What to divide the sums by. Weights of 1/7 would not give seven ones a mean of 1."""
        return None


def resample(array: Array, plan: Resampling) -> Array:
    planes = _follow_links(planes_last(array, plan.input_size), plan, backwards=False)
    return planes_first(_divided(planes, plan), array.shape).astype(array.dtype, copy=False)


def resample_transposed(array: Array, plan: Resampling) -> Array:
    planes = _divided(planes_last(array, plan.output_size), plan)
    planes = _follow_links(planes, plan, backwards=True)
    return planes_first(planes, array.shape).astype(array.dtype, copy=False)


def planes_last(array: Array, size: Shape) -> Array:
    """(*others, *size) -> (*size, planes), so that one position of all planes is one long run."""
    planes = math.prod(array.shape[: -len(size)])
    return (
        xp(array).ascontiguousarray(array.reshape(planes, math.prod(size)).T).reshape(*size, planes)
    )


def planes_first(planes: Array, old_shape: Shape) -> Array:
    """Undo `planes_last`, for planes that may have changed in size."""
    *size, count = planes.shape
    rows = xp(planes).ascontiguousarray(planes.reshape(math.prod(size), count).T)
    return rows.reshape(*old_shape[: -len(size)], *size)


def _divided(planes: Array, plan: Resampling) -> Array:
    divisors = plan.divisors()
    if divisors is None:
        return planes
    array_type = np.promote_types(planes.dtype, np.float32)
    return planes / constant(divisors, planes)[..., None].astype(array_type)


class Round(NamedTuple):
    """Links with no target in common, which one array operation can therefore follow."""

    targets: Array
    sources: Array
    weights: Array | None  # None if all are 1


def _follow_links(planes: Array, plan: Resampling, backwards: bool) -> Array:
    module, planes = xp(planes), widened(planes)
    for axis, size in enumerate(plan.input_size if backwards else plan.output_size):
        sums = None
        shape = (*planes.shape[:axis], size, *planes.shape[axis + 1 :])
        for targets, sources, weights in _rounds(plan, axis, backwards):
            terms = planes.take(constant(sources, planes), axis)
            if weights is not None:
                factors = constant(weights, planes).astype(terms.dtype, copy=False)
                terms *= factors.reshape(-1, *[1] * len(shape[axis + 1 :]))
            if len(targets) < size:
                sums = module.zeros(shape, planes.dtype) if sums is None else sums
                sums[*[slice(None)] * axis, constant(targets, planes)] += terms
            else:
                sums = terms if sums is None else module.add(sums, terms, out=sums)
        planes = module.zeros(shape, planes.dtype) if sums is None else sums
    return planes


@lru_cache(maxsize=256)
def _rounds(plan: Resampling, axis: int, backwards: bool) -> list[Round]:
    """Each target's first link is in the first round, its second in the second, and so on."""
    links = [
        (old, new, weight) if backwards else (new, old, weight)
        for new in range(plan.output_size[axis])
        for old, weight in plan.links(axis, new)
    ]
    by_round: dict[int, list[tuple[int, int, float]]] = {}
    seen: dict[int, int] = {}
    for link in sorted(links):
        seen[link[0]] = count = seen.get(link[0], 0) + 1
        by_round.setdefault(count, []).append(link)
    columns = (map(np.array, zip(*each, strict=True)) for each in by_round.values())
    return [Round(to, of, None if (weights == 1).all() else weights) for to, of, weights in columns]
