"""Flipping, rolling, repeating, triangles and diagonals."""

from tests.core.operators.cases import each

ORDER = [
    *each(
        "flip",
        "f(2,3).@@(1)", "f(2,3).@@(0,-1)", "nc(2,3).@@([0])", "torch.@@(f(2,3), dims=(1,0))",
        "f().@@(0)", "f(2).@@(())", "f(0,2).@@(0)", "f(3).expand(2,3).@@(1)", "! f(2).@@(1)",
        "! f(2,3).@@(0,0)",
    ),
    "f(2,3).fliplr()", "f(3).flipud()", "! f(3).fliplr()", "! f().flipud()",
    *each("0 1 2 3 -1 5", "f(2,3).rot90(@@)", "nc(2,3,4).rot90(@@, (-1,1))"),
    "! f(3).rot90()", "! f(2,3).rot90(1, (0,0))", "! f(2,3).rot90(1, (0,2))",
    "! f(2,3).rot90(1, (0,))",
    *each(
        "roll",
        "f(2,3).@@(1,1)", "f(2,3).@@(-2)", "nc(2,3).@@(4)", "nc(2,3).@@((1,-4),(0,-1))",
        "f().@@(1)",
        "torch.@@(f(4), shifts=[1,1], dims=[0,0])", "f(0,2).@@(1,0)", "f(3).@@(0,0)",
        "! f(2,3).@@((1,1))", "! f(2,3).@@(1,(0,1))", "! f(2,3).@@(1,2)", "! f(2).@@(())",
    ),
]  # fmt: skip

REPEATING = [
    *each(
        "repeat tile",
        "f(2,3).@@(2,1)", "f(2).@@((2,3))", "nc(2,3).@@(1,1)", "f().@@(2)", "f().@@(())",
        "f(2).@@(0)", "f(0,2).@@(2,2)", "nc(2,3).@@(2,1,2)", "ints(2).@@(2)", "! f(2).@@(-1)",
    ),
    "torch.tile(f(2,3), (2,))", "! f(2,3).repeat(2)",
    *each(
        "repeat_interleave",
        "f(2,3).@@(2, dim=1)", "nc(2,2).@@(2)", "f(3).@@(lit([2,0,1]))", "f(2,3).@@(lit([2]), -2)",
        "f(2,3).@@(lit(2), 1)", "f().@@(3)", "f(2).@@(0)", "f(2,3).@@(1, 0)",
        "f(0).@@(labels(1,0))",
        "f(2).@@(lit([1,2]).int(), output_size=3)", "torch.@@(lit([1,0,2]))", "! f(2).@@(-1)",
        "! f(2).@@(lit([1,1,1]))", "! f(2).@@(lit([1,-1]))", "! f(2).@@(2, output_size=3)",
        "! f(2).@@(c(2))", "! f(2).@@(2, 1)",
    ),
]  # fmt: skip

DIAGONALS = [
    *each(
        "tril triu tril_ triu_",
        "f(3,4).clone().@@()", "nc(2,3,3).clone().@@(diagonal=1)", "bools(3,3).@@(-1)",
        "f(2,2).clone().@@(9)", "f(0,2).clone().@@()", "torch.full((2,2), -inf).@@(1)",
        "! c(3).@@()",
    ),
    *each(
        "diag",
        "f(3).@@()", "f(2).@@(-2)", "f(3,3).@@()", "nc(3,4).@@(diagonal=1)", "f(0).@@(1)",
        "bools(2).@@()", "! f().@@()", "! f(2,2,2).@@()",
    ),
    "f(2,3).diag_embed()", "f(2,3).diag_embed(1, 0, 2)", "f(2,2).diag_embed(-1, dim1=2, dim2=1)",
    "! f(2).diag_embed(0, 1, 1)", "! f().diag_embed()", "f(2,2).diagflat(1)", "f().diagflat()",
    *each("tril_indices triu_indices", "torch.@@(3, 4)", "torch.@@(3, 3, -1, dtype=torch.int32)"),
    "torch.block_diag(f(2,3), f(2), c(1,1), f())", "torch.block_diag(ints(2), f32(2,1))",
    "torch.block_diag()", "! torch.block_diag(f(2,2,2))",
    "f(3,3).trace()", "nc(2,3).trace()", "f(3,2).trace()", "f(0,2).trace()", "f32(2,2).trace()",
    "ints(2,2).int().trace()", "! f(3).trace()", "! f(2,2,2).trace()",
    *each(
        "fill_diagonal_",
        "f(3,3).clone().@@(2.0)", "nc(2,3).clone().@@(0)", "c(7,2).@@(1.0, wrap=True)",
        "f(7,2).clone().@@(1.0, True)", "c(4,2).@@(1.0)", "ints(2,2,2).@@(9)", "! c(3).@@(1.0)",
        "! c(2,2,3).@@(1.0)",
    ),
]  # fmt: skip

CASES = ORDER + REPEATING + DIAGONALS
