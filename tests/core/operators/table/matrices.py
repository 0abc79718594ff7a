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
    f"? torch.linalg.solve({BATCH}, f(4, 1, 3, 2))",
    f"? torch.linalg.solve({BATCH}, f(4, 3), left=False)",
    *each("torch.inverse", "! @@(c(2, 2) * 0)", "! @@(c(3, 2, 2) * 0)"),
    "! torch.linalg.solve(c(2, 2) * 0, f(2))",
    "? [torch.autograd.grad(A.det(), A) for A in [lit([[1.0, 2], [2, 4]])]]",
    "?~ torch.det(f(1, 1) * 0)",
    *each("torch.slogdet torch.linalg.slogdet torch.logdet", f"? @@({BATCH})", "! @@(f(2, 3))"),
    f"?~ torch.logdet(-{FAR_FROM_SINGULAR}), (c(2, 2) * 0).slogdet()",
    *each("-3 -1 0 1 2 3 5 6", f"torch.linalg.matrix_power({FAR_FROM_SINGULAR} / 4, @@)"),
    "f(2, 3, 3).matrix_power(4), ints(2, 2).matrix_power(3)",
    *each("f(3,3) f(2,3,3)*4 f(2,2)/99 f32(2,2)", "torch.linalg.matrix_exp(@@)"),
    "! torch.linalg.solve(f(3, 3), f(2))",
    "! torch.linalg.solve(f(3, 3), f32(3))",
]
