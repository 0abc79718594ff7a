"""Pointwise operations and reductions."""

from teachgrad.operators import arithmetic, summing


class ComputingMethods:
    __slots__ = ()

    add = __add__ = __radd__ = arithmetic.add
    add_ = __iadd__ = arithmetic.add_
    sub = __sub__ = arithmetic.sub
    sub_ = __isub__ = arithmetic.sub_
    __rsub__ = arithmetic.rsub
    mul = __mul__ = __rmul__ = arithmetic.mul
    mul_ = __imul__ = arithmetic.mul_
    div = __truediv__ = arithmetic.div
    div_ = __itruediv__ = arithmetic.div_
    neg = __neg__ = arithmetic.neg
    neg_ = arithmetic.neg_

    sum = summing.sum
    sum_to_size = summing.sum_to_size
