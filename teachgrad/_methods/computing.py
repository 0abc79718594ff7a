"""Pointwise operations and reductions."""

from teachgrad._methods.python_operators import infix, reflected
from teachgrad.operators import (
    activations,
    arithmetic,
    comparison,
    exponential,
    logic,
    powers,
    selection,
    summing,
)
from teachgrad.operators import softmax as softmaxes


class ComputingMethods:
    __slots__ = ()

    __add__ = __radd__ = infix(arithmetic.add)
    __iadd__ = infix(arithmetic.add_)
    __sub__ = infix(arithmetic.sub)
    __rsub__ = infix(arithmetic.rsub)
    __isub__ = infix(arithmetic.sub_)
    __mul__ = __rmul__ = infix(arithmetic.mul)
    __imul__ = infix(arithmetic.mul_)
    __truediv__ = infix(arithmetic.div)
    __rtruediv__ = infix(powers.rdiv)
    __itruediv__ = infix(arithmetic.div_)
    __pow__ = infix(powers.pow)
    __rpow__ = reflected(powers.pow)
    __ipow__ = infix(powers.pow_)
    __neg__ = arithmetic.neg
    __invert__ = logic.invert
    __and__ = __rand__ = infix(logic.bitwise_and)
    __iand__ = infix(logic.bitwise_and_)
    __or__ = __ror__ = infix(logic.bitwise_or)
    __ior__ = infix(logic.bitwise_or_)
    __xor__ = __rxor__ = infix(logic.bitwise_xor)
    __ixor__ = infix(logic.bitwise_xor_)
    __eq__ = infix(comparison.eq)
    __ne__ = infix(comparison.ne)
    __lt__ = infix(comparison.lt)
    __le__ = infix(comparison.le)
    __gt__ = infix(comparison.gt)
    __ge__ = infix(comparison.ge)

    add = arithmetic.add
    add_ = arithmetic.add_
    sub = arithmetic.sub
    sub_ = arithmetic.sub_
    mul = arithmetic.mul
    mul_ = arithmetic.mul_
    div = arithmetic.div
    div_ = arithmetic.div_
    neg = arithmetic.neg
    neg_ = arithmetic.neg_
    pow = powers.pow
    pow_ = powers.pow_
    square = powers.square
    sqrt = powers.sqrt
    sqrt_ = powers.sqrt_
    rsqrt = powers.rsqrt
    reciprocal = powers.reciprocal
    exp = exponential.exp
    exp_ = exponential.exp_
    log = exponential.log
    log_ = exponential.log_
    log1p = exponential.log1p
    tanh = activations.tanh
    tanh_ = activations.tanh_
    sigmoid = activations.sigmoid
    sigmoid_ = activations.sigmoid_
    relu = activations.relu
    relu_ = activations.relu_
    eq = comparison.eq
    ne = comparison.ne
    lt = comparison.lt
    le = comparison.le
    gt = comparison.gt
    ge = comparison.ge
    isnan = comparison.isnan
    isinf = comparison.isinf
    isfinite = comparison.isfinite
    isclose = comparison.isclose
    allclose = comparison.allclose
    equal = comparison.equal
    logical_and = logic.logical_and
    logical_or = logic.logical_or
    logical_not = logic.logical_not
    masked_fill = selection.masked_fill
    masked_fill_ = selection.masked_fill_
    maximum = selection.maximum
    minimum = selection.minimum
    where = selection.where_method
    softmax = softmaxes.softmax
    log_softmax = softmaxes.log_softmax
    logsumexp = softmaxes.logsumexp
    sum = summing.sum
    sum_to_size = summing.sum_to_size
    mean = summing.mean
