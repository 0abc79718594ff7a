"""Pointwise operations."""

from teachgrad.core.methods.old_forms import factor_may_come_first
from teachgrad.core.methods.python_operators import infix, reflected
from teachgrad.core.operators.pointwise import (
    activations,
    arithmetic,
    blending,
    clamping,
    comparison,
    error_function,
    exponential,
    hyperbolic,
    logic,
    powers,
    remainders,
    rounding,
    selection,
    signs,
    trigonometry,
)
from teachgrad.core.operators.special import gamma


class ComputingMethods:
    __slots__ = ()

    __add__ = __radd__ = infix(arithmetic.add)
    __iadd__ = infix(arithmetic.add_)
    __sub__ = infix(arithmetic.sub)
    __rsub__ = infix(arithmetic.rsub)
    __isub__ = infix(arithmetic.sub_)
    __mul__ = __rmul__ = infix(arithmetic.MulBackward0.apply)
    __imul__ = infix(arithmetic.mul_)
    __truediv__ = infix(arithmetic.DivBackward0.apply)
    __rtruediv__ = infix(powers.rdiv)
    __itruediv__ = infix(arithmetic.div_)
    __floordiv__ = infix(remainders.floor_divide)
    __rfloordiv__ = reflected(remainders.floor_divide)
    __ifloordiv__ = infix(remainders.floor_divide_)
    __mod__ = infix(remainders.remainder)
    __rmod__ = reflected(remainders.remainder)
    __imod__ = infix(remainders.remainder_)
    __pow__ = infix(powers.pow)
    __rpow__ = reflected(powers.pow)
    __ipow__ = infix(powers.pow_)
    __neg__ = arithmetic.neg
    __pos__ = arithmetic.positive
    __abs__ = signs.abs
    __invert__ = logic.invert
    __and__ = __rand__ = infix(logic.bitwise_and)
    __iand__ = infix(logic.bitwise_and_)
    __or__ = __ror__ = infix(logic.bitwise_or)
    __ior__ = infix(logic.bitwise_or_)
    __xor__ = __rxor__ = infix(logic.bitwise_xor)
    __ixor__ = infix(logic.bitwise_xor_)
    __lshift__ = infix(logic.bitwise_left_shift)
    __rlshift__ = reflected(logic.bitwise_left_shift)
    __ilshift__ = infix(logic.bitwise_left_shift_)
    __rshift__ = infix(logic.bitwise_right_shift)
    __rrshift__ = reflected(logic.bitwise_right_shift)
    __irshift__ = infix(logic.bitwise_right_shift_)
    __eq__ = infix(comparison.eq)  # type: ignore[assignment]
    __ne__ = infix(comparison.ne)  # type: ignore[assignment]
    __lt__ = infix(comparison.lt)
    __le__ = infix(comparison.le)
    __gt__ = infix(comparison.gt)
    __ge__ = infix(comparison.ge)

    add = factor_may_come_first(arithmetic.add, "alpha")
    add_ = factor_may_come_first(arithmetic.add_, "alpha")
    sub = subtract = arithmetic.sub
    sub_ = subtract_ = factor_may_come_first(arithmetic.sub_, "alpha")
    mul = multiply = arithmetic.mul
    mul_ = multiply_ = arithmetic.mul_
    div = divide = true_divide = arithmetic.div
    div_ = divide_ = true_divide_ = arithmetic.div_
    neg = negative = arithmetic.neg
    neg_ = negative_ = arithmetic.neg_
    positive = arithmetic.positive

    floor_divide = remainders.floor_divide
    floor_divide_ = remainders.floor_divide_
    remainder = remainders.remainder
    remainder_ = remainders.remainder_
    fmod = remainders.fmod
    fmod_ = remainders.fmod_

    lerp = blending.lerp
    lerp_ = blending.lerp_
    addcmul = blending.addcmul
    addcmul_ = factor_may_come_first(blending.addcmul_, "value")
    addcdiv = blending.addcdiv
    addcdiv_ = factor_may_come_first(blending.addcdiv_, "value")

    abs = absolute = signs.abs
    abs_ = absolute_ = signs.abs_
    sign = signs.sign
    sign_ = signs.sign_
    sgn = signs.sgn
    sgn_ = signs.sgn_
    copysign = signs.copysign

    floor = rounding.floor
    floor_ = rounding.floor_
    ceil = rounding.ceil
    ceil_ = rounding.ceil_
    trunc = fix = rounding.trunc
    trunc_ = fix_ = rounding.trunc_
    round = rounding.round
    round_ = rounding.round_
    frac = rounding.frac
    frac_ = rounding.frac_

    pow = powers.pow
    pow_ = powers.pow_
    square = powers.square
    square_ = powers.square_
    sqrt = powers.sqrt
    sqrt_ = powers.sqrt_
    rsqrt = powers.rsqrt
    rsqrt_ = powers.rsqrt_
    reciprocal = powers.reciprocal
    reciprocal_ = powers.reciprocal_
    hypot = powers.hypot

    exp = exponential.exp
    exp_ = exponential.exp_
    exp2 = exponential.exp2
    exp2_ = exponential.exp2_
    expm1 = exponential.expm1
    expm1_ = exponential.expm1_
    log = exponential.log
    log_ = exponential.log_
    log2 = exponential.log2
    log2_ = exponential.log2_
    log10 = exponential.log10
    log10_ = exponential.log10_
    log1p = exponential.log1p
    log1p_ = exponential.log1p_
    logaddexp = exponential.logaddexp
    xlogy = exponential.xlogy

    sin = trigonometry.sin
    sin_ = trigonometry.sin_
    cos = trigonometry.cos
    cos_ = trigonometry.cos_
    tan = trigonometry.tan
    tan_ = trigonometry.tan_
    asin = arcsin = trigonometry.asin
    asin_ = arcsin_ = trigonometry.asin_
    acos = arccos = trigonometry.acos
    acos_ = arccos_ = trigonometry.acos_
    atan = arctan = trigonometry.atan
    atan_ = arctan_ = trigonometry.atan_
    atan2 = arctan2 = trigonometry.atan2
    atan2_ = arctan2_ = trigonometry.atan2_
    deg2rad = trigonometry.deg2rad
    deg2rad_ = trigonometry.deg2rad_
    rad2deg = trigonometry.rad2deg
    rad2deg_ = trigonometry.rad2deg_

    sinh = hyperbolic.sinh
    sinh_ = hyperbolic.sinh_
    cosh = hyperbolic.cosh
    cosh_ = hyperbolic.cosh_
    asinh = arcsinh = hyperbolic.asinh
    asinh_ = arcsinh_ = hyperbolic.asinh_
    acosh = arccosh = hyperbolic.acosh
    acosh_ = arccosh_ = hyperbolic.acosh_
    atanh = arctanh = hyperbolic.atanh
    atanh_ = arctanh_ = hyperbolic.atanh_

    erf = error_function.erf
    erf_ = error_function.erf_
    erfc = error_function.erfc
    erfc_ = error_function.erfc_
    erfinv = error_function.erfinv
    erfinv_ = error_function.erfinv_

    lgamma = gamma.lgamma
    lgamma_ = gamma.lgamma_
    digamma = gamma.digamma
    digamma_ = gamma.digamma_
    polygamma_ = gamma.polygamma_
    mvlgamma = gamma.mvlgamma
    igamma = gamma.igamma
    igammac = gamma.igammac
    polygamma = gamma.polygamma_method

    tanh = activations.tanh
    tanh_ = activations.tanh_
    sigmoid = activations.sigmoid
    sigmoid_ = activations.sigmoid_
    logit = activations.logit
    relu = activations.relu
    relu_ = activations.relu_

    eq = comparison.eq
    eq_ = comparison.eq_
    ne = not_equal = comparison.ne
    ne_ = not_equal_ = comparison.ne_
    lt = less = comparison.lt
    lt_ = less_ = comparison.lt_
    le = less_equal = comparison.le
    le_ = less_equal_ = comparison.le_
    gt = greater = comparison.gt
    gt_ = greater_ = comparison.gt_
    ge = greater_equal = comparison.ge
    ge_ = greater_equal_ = comparison.ge_
    isnan = comparison.isnan
    isinf = comparison.isinf
    isposinf = comparison.isposinf
    isneginf = comparison.isneginf
    isfinite = comparison.isfinite
    signbit = comparison.signbit
    isclose = comparison.isclose
    allclose = comparison.allclose
    equal = comparison.equal

    logical_and = logic.logical_and
    logical_and_ = logic.logical_and_
    logical_or = logic.logical_or
    logical_or_ = logic.logical_or_
    logical_xor = logic.logical_xor
    logical_xor_ = logic.logical_xor_
    logical_not = logic.logical_not
    logical_not_ = logic.logical_not_
    bitwise_and = logic.bitwise_and
    bitwise_and_ = logic.bitwise_and_
    bitwise_or = logic.bitwise_or
    bitwise_or_ = logic.bitwise_or_
    bitwise_xor = logic.bitwise_xor
    bitwise_xor_ = logic.bitwise_xor_
    bitwise_not = logic.bitwise_not
    bitwise_not_ = logic.bitwise_not_
    bitwise_left_shift = logic.bitwise_left_shift
    bitwise_left_shift_ = logic.bitwise_left_shift_
    bitwise_right_shift = logic.bitwise_right_shift
    bitwise_right_shift_ = logic.bitwise_right_shift_

    clamp = clip = clamping.clamp
    clamp_ = clip_ = clamping.clamp_
    clamp_min = clamping.clamp_min
    clamp_min_ = clamping.clamp_min_
    clamp_max = clamping.clamp_max
    clamp_max_ = clamping.clamp_max_

    masked_fill = selection.masked_fill
    masked_fill_ = selection.masked_fill_
    maximum = selection.maximum
    minimum = selection.minimum
    fmax = selection.fmax
    fmin = selection.fmin
    nan_to_num = selection.nan_to_num
    nan_to_num_ = selection.nan_to_num_
    where = selection.where_method
