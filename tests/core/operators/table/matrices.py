"""Inverses, linear systems and determinants."""

from tests.core.operators.cases import each

FAR_FROM_SINGULAR = "(f(3, 3) + 5 * c(3).abs().sign().diag())"
BATCH = "(f(2, 3, 3) + 5 * c(3).abs().sign().diag())"

# PyTorch's nodes for `det` and `solve` also save an LU factorisation.
CASES = [
    *each("torch.inverse torch.linalg.inv", f"@@({FAR_FROM_SINGULAR})", f"@@({BATCH})"),
    *each("torch.det torch.linalg.det", f"? @@({FAR_FROM_SINGULAR})", f"? @@({BATCH})"),
    *each(
        "torch.inverse torch.linalg.inv torch.det torch.linalg.det",
        "! @@(f(2, 3))",
        "! @@(f(3))",
        "! @@(ints(2, 2))",
    ),
    f"? {FAR_FROM_SINGULAR}.inverse().det()",
    *each(
        "f(3) f(3,2) f(2,3,1) c(3,3)",
        f"? torch.linalg.solve({FAR_FROM_SINGULAR}, @@)",
        f"? torch.linalg.solve({BATCH}, @@)",
    ),
    f"? torch.linalg.solve({BATCH}, f(2, 3))",
    "! torch.linalg.solve(f(3, 3), f(2))",
    "! torch.linalg.solve(f(3, 3), f32(3))",
]
