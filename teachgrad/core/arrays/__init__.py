"""Plain arrays: their types, their layout in memory and their kernels. Nothing here has a graph."""

from teachgrad.core.arrays.backend import Array, Number, Shape, quietly, xp

__all__ = ["Array", "Number", "Shape", "quietly", "xp"]
