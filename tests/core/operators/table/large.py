"""Sizes at which kernels take another way: runs with a remainder, blocks, BLAS.

test_precision.py checks the rounding errors of far longer sums.
"""

from tests.core.operators.cases import each

CASES = [
    *each(
        "sum mean var logsumexp",
        "~ f(301, 5).@@(0)",
        "~ f(5, 301).@@(1, keepdim=True)",
        "~ f(40, 30).@@(0)",
        "~ f(40, 30).@@(1)",
        "~ f(7, 37, 6).@@((0, 1))",
        "~ f(7, 3, 67).@@((0, 2))",
        "~ nc(3, 131, 4).@@(1)",
        "~ f(3, 1).expand(3, 500).@@((0, 1))",
    ),
    *each("softmax log_softmax", "~ f(9, 131).@@(1)", "~ f(131, 9).@@(0)"),
    "~ F.gelu(f32(33_000) * 6)[::1000]",
    "~ F.gelu(f(33_000) * 6, approximate='tanh')[::1000]",
    "~ f(301, 5) + f(5)",
    "~ f(301, 5).norm(2, 0)",
    "~ f(5000).relu()[::100]",
    "~ F.layer_norm(f(9, 131), (131,), f(131), f(131))",
    "~ F.batch_norm(f(45, 3, 9), None, None, f(3), f(3), True)",
]
