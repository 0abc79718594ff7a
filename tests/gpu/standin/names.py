"""The part of CuPy that teachgrad may use. test_standin.py checks it against the real package.

To use another function, make sure that CuPy has it, and add it here with its keywords.
"""


def _with_keywords(**groups):
    """`axis_dtype="a b"` gives both `a` and `b` the keywords `axis` and `dtype`."""
    return {
        name: keywords.replace("plain", "").replace("_", " ")
        for keywords, listed in groups.items()
        for name in listed.split()
    }


UFUNCS = """
    abs absolute add arccos arccosh arcsin arcsinh arctan arctan2 arctanh bitwise_and bitwise_or
    bitwise_xor ceil conjugate copysign cos cosh divide equal exp exp2 expm1 floor floor_divide fmax
    fmin fmod
    greater greater_equal hypot invert isfinite isinf isnan left_shift less less_equal log log10
    log1p log2 logaddexp logical_and logical_not logical_or logical_xor maximum minimum multiply
    negative not_equal positive power reciprocal remainder right_shift rint sign signbit sin sinh
    sqrt square subtract tan tanh true_divide trunc
""".split()  # noqa: SIM905

LINALG = {
    "cholesky": "",
    "det": "",
    "eigh": "UPLO",
    "inv": "",
    "qr": "mode",
    "slogdet": "",
    "solve": "",
    "svd": "full_matrices compute_uv",
}

FFT = "fftn", "ifftn", "rfftn", "irfftn"

SPECIAL = "erf", "erfc"  # in cupyx.scipy.special

FUNCTIONS = _with_keywords(
    plain="argwhere atleast_1d broadcast_to clip fill_diagonal flatnonzero isneginf "
    "isposinf ix_ lexsort moveaxis nonzero rot90 tile tril triu where",
    axis="concatenate cross expand_dims flip put_along_axis repeat roll split stack "
    "take_along_axis",
    axis_kind="argsort",
    axis_keepdims="all any",
    casting_where="copyto",
    dtype="arange eye",
    dtype_order="empty empty_like full full_like ones ones_like zeros zeros_like",
    invert="isin",
    optimize="einsum",
    nan_posinf_neginf="nan_to_num",
    out="matmul",
    side="searchsorted",
    weights_minlength="bincount",
) | {"unique": "return_index return_inverse return_counts equal_nan"}  # `axis` waits at each row

METHODS = _with_keywords(
    plain="clip dot fill nonzero round swapaxes transpose",
    axis="diagonal repeat squeeze take",
    axis_dtype="cumprod cumsum",
    axis_dtype_keepdims="mean prod sum",
    axis_dtype_ddof_keepdims="std var",
    axis_keepdims="all any argmax argmin max min",
    axis_kind="argsort",
    dtype="trace view",
    order="copy flatten ravel reshape",
    order_copy="astype",
    side="searchsorted",
) | {"diagonal": "offset axis1 axis2"}

# These return a view where they can, which needs no kernel and so no current device.
VIEWS = {
    "atleast_1d", "broadcast_to", "diagonal", "expand_dims", "flip", "ix_", "moveaxis", "ravel",
    "reshape", "rot90", "split", "squeeze", "swapaxes", "transpose", "view", "astype", "einsum",
}  # fmt: skip

# Only these can give a new array that is not C-contiguous.
KEEP_ORDER = {"astype", "copy", "empty_like", "full_like", "ones_like", "zeros_like"}

# The size of their result depends on values, which the host has to wait for.
SYNCHRONISING = {"argwhere", "bincount", "flatnonzero", "nonzero", "svd", "unique"}

# For floats these are `floor(x / y)` and what that leaves, so `1.0 % 0.1` is 0.
INEXACT_FOR_FLOATS = {"floor_divide", "remainder"}

# The element types for which `ufunc.at` has an atomic instruction.
AT_TYPES = {"add": "efdiIlL", "maximum": "fdiIlL", "minimum": "fdiIlL"}
