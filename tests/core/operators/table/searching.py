"""Places in sorted sequences."""

from tests.core.operators.cases import each

CASES = [
    *each(
        "right=False right=True out_int32=True",
        "torch.bucketize(ties(2, 3), lit([-1, 0, 0, 2]), @@)",
        "torch.bucketize(0.5, c(4).sort().values, @@)",
        "torch.searchsorted(c(5).sort().values, lit([nan, inf, 0.0]), @@)",
        "torch.searchsorted(ties(2, 4).sort().values, ties(2, 3), @@)",
    ),
    "torch.searchsorted(lit([1, 2, 2]), lit(2), side='right')",
    "! torch.searchsorted(c(3), c(2), side='left', right=True)",
    "! torch.searchsorted(c(2, 3), c(3, 3))",
    "! torch.searchsorted(c(2, 3), 1.0)",
    "! torch.bucketize(c(2, 3), c(2, 3))",
]
