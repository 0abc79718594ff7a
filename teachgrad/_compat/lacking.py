"""The methods of PyTorch's tensors that teachgrad's lack. Asking for one says what to do.

A `__getattr__` would need no list, but would slow down every attribute of every tensor.
"""

from typing import NoReturn

from teachgrad._compat.lazy import missing_name

NAMES = """
    addbmm_ addr_ as_strided_scatter ccol_indices chalf coalesce col_indices const_data_ptr
    copysign_ crow_indices dense_dim dequantize diagonal_scatter dim_order eig float_power_ frexp
    gcd gcd_ geqrf hardshrink hash_tensor heaviside heaviside_ hypot_ i0 i0_ igamma_ igammac_
    index indices int_repr ipu is_coalesced is_distributed is_ipu is_maia is_mtia is_vulkan istft
    lcm lcm_ ldexp ldexp_ logit_ lstsq lu lu_solve map2_ map_ module_load mtia mvlgamma_ name
    nanquantile narrow_copy nextafter nextafter_ nonzero_static orgqr ormqr prelu put put_
    q_per_channel_axis q_per_channel_scales q_per_channel_zero_points q_scale q_zero_point qscheme
    record_stream reinforce resize resize_as resize_as_sparse_ row_indices sinc_ slice_inverse smm
    solve sparse_dim sparse_mask sparse_resize_ sparse_resize_and_clear_ sspaddmm stft
    storage_type symeig to_mkldnn to_padded_tensor to_sparse to_sparse_bsc to_sparse_bsr
    to_sparse_coo to_sparse_csc to_sparse_csr triangular_solve values xlogy_ xpu
"""


class Lacking:
    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, tensor: object, owner: object = None) -> NoReturn:
        advice = missing_name(f"Tensor.{self.name}")
        raise AttributeError(f"'Tensor' object has no attribute {self.name!r}. {advice}")


class LackingMethods:
    __slots__ = ()
    vars().update({name: Lacking(name) for name in NAMES.split()})

    def __dir__(self) -> list[str]:
        lacking = {name for name in NAMES.split() if not hasattr(type(self), name)}
        return [name for name in super().__dir__() if name not in lacking]
