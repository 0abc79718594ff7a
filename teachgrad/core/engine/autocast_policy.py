"""What autocast does to each operation, on each kind of device. All others are left as they are.

A name with a capital is `Op.operation()`. Any other is that of a function which is made of several
operations, and has its arguments cast before the first of them.
"""

import functools
from enum import Enum, auto


class Policy(Enum):
    LOWER = auto()  # products, which are quick and safe in half precision
    FLOAT32 = auto()  # whatever would overflow there, or lose too many digits
    FLOAT32_TOTAL = auto()  # likewise, but it is the total that is widened, and not the input
    WIDEST = auto()  # their arguments must have one type, so the widest is taken
    REFUSED = auto()


_PRODUCTS = """
    Mm Bmm Addmm Baddbmm matmul linear convolution prelu vecdot attention
"""
_LOSSES = """
    MseLoss HuberLoss SmoothL1Loss BinaryCrossEntropyWithLogits nll_loss l1_loss kl_div
    margin_ranking_loss triplet_margin_loss cosine_embedding_loss cdist
"""

_POLICIES = {
    "cpu": {
        Policy.LOWER: _PRODUCTS,
        Policy.FLOAT32: f"""
            {_LOSSES} binary_cross_entropy cross_entropy quantile Prod Trace polar view_as_complex
            AvgPool3D AdaptiveAvgPool3D AdaptiveMaxPool3D MaxUnpool2D MaxUnpool3D grid_sample
            ReflectionPad1D ReflectionPad2D ReplicationPad1D ReplicationPad2D ReplicationPad3D
            MaxPool3DWithIndices inverse pinverse solve cholesky cholesky_ex cholesky_solve
            cholesky_inverse qr svd svdvals eigh eigvalsh matrix_rank cond lstsq
            _fourier_transform
        """,
        Policy.WIDEST: "Cat Stack IndexCopy",
    },
    "cuda": {
        Policy.LOWER: f"{_PRODUCTS} Mv Addmv einsum multi_dot",
        Policy.FLOAT32: f"""
            {_LOSSES} Acos Asin Cosh Sinh Tan Erfinv Exp Expm1 Log Log2 Log10 Log1P Pow Reciprocal
            Rsqrt Softplus Softmax LogSoftmax Logsumexp Dist NativeLayerNorm NativeGroupNorm
            rms_norm cosine_similarity renorm UpsampleNearest1D UpsampleNearest2D UpsampleNearest3D
            UpsampleNearestExact1D UpsampleNearestExact2D UpsampleNearestExact3D UpsampleLinear1D
            UpsampleBilinear2D UpsampleTrilinear3D UpsampleBicubic2D UpsampleBilinear2DAa
            UpsampleBicubic2DAa
        """,
        Policy.FLOAT32_TOTAL: "Sum Prod Cumsum Cumprod LinalgVectorNorm",
        Policy.WIDEST: """
            Addcdiv Addcmul Atan2 LinalgCross Dot Vdot ScatterAdd bilinear grid_sample tensordot
        """,
        Policy.REFUSED: "binary_cross_entropy",
    },
}


@functools.cache
def policy_for(name: str, device_type: str) -> Policy | None:
    for policy, names in _POLICIES.get(device_type, {}).items():
        if name in names.split():
            return policy
    return None
