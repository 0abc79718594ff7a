"""Making, copying, casting and reading tensors."""

from teachgrad.operators import copying, creation, inspection, printing


class HoldingMethods:
    __slots__ = ()

    clone = copying.clone
    contiguous = copying.contiguous
    to = copying.to
    copy_ = copying.copy_
    fill_ = copying.fill_
    zero_ = copying.zero_
    detach = copying.detach
    detach_ = copying.detach_

    new_zeros = creation.new_zeros

    size = inspection.size
    dim = inspection.dim
    numel = inspection.numel
    stride = inspection.stride
    storage_offset = inspection.storage_offset
    data_ptr = inspection.data_ptr
    is_contiguous = inspection.is_contiguous
    is_floating_point = inspection.is_floating_point
    is_inference = inspection.is_inference
    _is_view = inspection.is_view
    item = inspection.item
    tolist = inspection.tolist
    numpy = inspection.numpy
    __array__ = inspection.as_array
    __bool__ = inspection.as_bool
    __int__ = inspection.as_int
    __float__ = inspection.as_float
    __index__ = inspection.as_index
    __len__ = inspection.length
    __iter__ = inspection.iterate
    __repr__ = printing.describe
    __format__ = printing.format_
