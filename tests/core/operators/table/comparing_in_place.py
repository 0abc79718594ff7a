"""Comparisons that overwrite a tracked tensor, and so leave a node."""

from tests.core.operators.cases import each

CASES = each(
    "eq_ ne_ lt_ le_ gt_ ge_",
    "f(2, 3).clone().@@(0.1)",
    "f(2, 3).clone().@@(f(3))",
    "! f(3).@@(0.1)",
)
