"""The functions that work on one number at a time. Like the engines, they give inf and NaN."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable


def _divide(top: float, bottom: float) -> float:
    return top / bottom if bottom else top * math.copysign(math.inf, bottom)


def _power(base: float, exponent: float) -> float:
    return math.inf if base == 0 and exponent < 0 else math.pow(base, exponent)


def _exp(x: float) -> float:
    return math.inf if x > 709 else math.exp(x)


def _log(x: float) -> float:
    return -math.inf if x == 0 else math.log(x)


POINTWISE: dict[str, Callable[..., float]] = {
    "+": lambda *terms: sum(terms),
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "**": _power,
    "neg": operator.neg,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "not": operator.not_,
    "and": lambda *tests: all(tests),
    "or": lambda *tests: any(tests),
    "if": lambda then, test, otherwise: then if test else otherwise,
    "abs": abs,
    "sign": lambda x: (x > 0) - (x < 0),
    "max": max,
    "min": min,
    "floor": math.floor,
    "trunc": math.trunc,
    "isnan": math.isnan,
    "isfinite": math.isfinite,
    "exp": _exp,
    "log": _log,
    "lgamma": math.lgamma,
    "sqrt": math.sqrt,
    "sin": math.sin,
    "cos": math.cos,
    "sinh": math.sinh,
    "cosh": math.cosh,
    "tanh": math.tanh,
    "pi": lambda: math.pi,
    "sigmoid": lambda x: 1 / (1 + _exp(-x)),
    "softplus": lambda x: max(x, 0) + math.log1p(_exp(-abs(x))),
    "normal_cdf": lambda x: math.erfc(-x / math.sqrt(2)) / 2,
    "normal_pdf": lambda x: _exp(-x * x / 2) / math.sqrt(2 * math.pi),
}


def compute(function: str, arguments: list[float]) -> float:
    try:
        return float(POINTWISE[function](*arguments))
    except (ValueError, OverflowError):  # such as the root of a negative number
        return math.nan
