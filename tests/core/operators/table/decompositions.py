"""Decompositions, and the solvers built on them. Vectors whose sign is arbitrary are squared."""

from tests.core.operators.cases import each


def definite(shape):
    return f"(lambda a: a @ a.mT + a.new_ones(3).diag())(f({shape}))"


def squares(call):
    return f"[each**2 for each in {call}]"


ONE, BATCH = definite("3, 3"), definite("2, 3, 3")
TRIANGLE = "(f(3, 3) + 3 * c(3).abs().sign().diag())"
SHAPES = "3,3 4,2 2,4 2,4,3"

CASES = [
    *each(
        "torch.linalg.cholesky torch.cholesky",
        f"@@({ONE})",
        f"@@({BATCH}, upper=True)",
        f"! @@(-{ONE})",
        f"! @@({ONE} * nan)",
        "! @@(f(2, 3))",
        "! @@(ints(2, 2))",
    ),
    f"~ torch.linalg.cholesky({ONE}.tril()), torch.linalg.cholesky({ONE}.triu(), upper=True)",
    f"torch.linalg.cholesky_ex({BATCH})",
    "torch.linalg.cholesky_ex(lit([[[1, 2], [2, 1]], [[2, 1], [1, 2]]]).double()).info",
    *each(
        "upper=True upper=False upper=True,unitriangular=True upper=False,left=False",
        f"torch.linalg.solve_triangular({TRIANGLE}, f(3, 3), @@)",
        f"torch.linalg.solve_triangular({TRIANGLE}, f(2, 3, 3), @@)",
    ),
    "! torch.linalg.solve_triangular(f(3, 3), f(3), upper=True)",
    "! torch.linalg.solve_triangular(f(3, 3), f(2, 3), upper=True)",
    f"torch.cholesky_solve(f(2, 3, 2), {TRIANGLE}.tril())",
    f"f(3, 2).cholesky_solve({TRIANGLE}.triu(), upper=True)",
    f"{TRIANGLE}.tril().cholesky_inverse(), torch.cholesky_inverse({TRIANGLE}.triu(), True)",
    *each(
        SHAPES,
        "torch.linalg.qr(f(@@))",
        squares("torch.linalg.svd(f(@@), full_matrices=False)"),
        squares("f(@@).svd()"),
        "torch.linalg.svd(f(@@)).S",
        "torch.linalg.pinv(f(@@))",
        "torch.linalg.matrix_rank(c(@@))",
        "torch.linalg.cond(f(@@))",
    ),
    "f(2, 4).qr(some=False), torch.linalg.qr(c(4, 2), 'complete'), torch.linalg.qr(c(4, 2), 'r')",
    "torch.linalg.qr(f(4, 2)).R, torch.linalg.qr(f(2, 4)).Q",
    "torch.linalg.svd(f(4, 2)).U[:, :2] ** 2, torch.svd(c(4, 2), compute_uv=False)",
    "! torch.linalg.qr(f(4, 2), 'r').R.sum().backward()",
    "! torch.linalg.qr(f(4, 2), 'complete').R.sum().backward()",
    "! torch.linalg.qr(f(4, 2), 'all')",
    *each("qr svd eigh pinv", "! torch.linalg.@@(f(3))", "! torch.linalg.@@(ints(2, 2))"),
    "! torch.linalg.svd(f(2, 2) * nan)",
    squares(f"torch.linalg.eigh({ONE})"),
    squares(f"torch.linalg.eigh({BATCH}, 'U')"),
    f"torch.linalg.eigvalsh({BATCH})",
    "~ torch.linalg.eigvalsh(f(3, 3)), torch.linalg.eigvalsh(f(3, 3), 'U')",
    "! torch.linalg.eigh(f(2, 2), 'X')",
    "torch.linalg.pinv(f(4, 2) @ f(2, 3), rtol=1e-9), f(2, 3).pinverse()",
    f"torch.linalg.pinv({ONE}, hermitian=True)",
    "torch.linalg.matrix_rank(c(4, 2) @ c(2, 3)), torch.linalg.matrix_rank(c(3, 3), atol=0.9)",
    *each("1 inf 'fro' -2", f"? torch.linalg.cond({TRIANGLE}, @@)"),
    "torch.linalg.cond(c(2, 2) * 0, 1)",
    *each("f(4) f(4,2)", "? torch.linalg.lstsq(f(4, 3), @@).solution"),
    *each("None 'gels' 'gelsd'", "torch.linalg.lstsq(c(4, 3), c(4, 2), driver=@@)"),
    "? torch.linalg.householder_product(f(2, 4, 3), prob(2, 2))",
    "? torch.linalg.multi_dot([f(3), f(3, 2), f(2, 4)])",
    "torch.linalg.vecdot(f(2, 3), f(3)), torch.linalg.cross(f(3, 3), f(3, 3))",
    *each("7,5 5,7 2,6,4", "? " + squares("torch.pca_lowrank(f(@@), 2)")),
    "? " + squares("torch.svd_lowrank(f(6, 5), 3, 1, f(5))"),
    "! torch.pca_lowrank(f(3, 2), 3)",
    "torch.linalg.diagonal(f(2, 3, 3), offset=1)",
]
