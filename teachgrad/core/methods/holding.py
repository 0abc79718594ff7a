"""Making, copying, casting and reading tensors."""

from teachgrad.core.arrays import dtypes
from teachgrad.core.operators.access import inspection, interchange, printing, storage
from teachgrad.core.operators.complex import parts
from teachgrad.core.operators.copies import casting, copying
from teachgrad.core.operators.creation import distributions, factories, sampling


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
    pin_memory = copying.pin_memory
    share_memory_ = inspection.share_memory_
    resolve_conj = resolve_neg = to_dense = copying.itself

    real = property(parts.real, parts.set_real)
    imag = property(parts.imag, parts.set_imag)
    angle = parts.angle
    conj = parts.conj
    conj_physical = parts.conj_physical
    conj_physical_ = parts.conj_physical_
    isreal = parts.isreal

    type = casting.type_
    type_as = casting.type_as
    cpu = casting.cpu
    cuda = casting.cuda
    bool = casting.cast_to(dtypes.bool_)
    byte = casting.cast_to(dtypes.uint8)
    char = casting.cast_to(dtypes.int8)
    short = casting.cast_to(dtypes.int16)
    int = casting.cast_to(dtypes.int32)
    long = casting.cast_to(dtypes.int64)
    half = casting.cast_to(dtypes.float16)
    bfloat16 = casting.cast_to(dtypes.bfloat16)
    cfloat = casting.cast_to(dtypes.complex64)
    cdouble = casting.cast_to(dtypes.complex128)
    float = casting.cast_to(dtypes.float32)
    double = casting.cast_to(dtypes.float64)

    new = factories.new
    new_zeros = new_empty = factories.new_zeros
    new_ones = factories.new_ones
    new_full = factories.new_full
    new_empty_strided = factories.new_empty_strided
    new_tensor = factories.new_tensor

    uniform_ = distributions.uniform_
    normal_ = distributions.normal_
    log_normal_ = distributions.log_normal_
    exponential_ = distributions.exponential_
    bernoulli_ = distributions.bernoulli_
    cauchy_ = distributions.cauchy_
    geometric_ = distributions.geometric_
    random_ = distributions.random_
    bernoulli = sampling.bernoulli
    multinomial = sampling.multinomial

    resize_ = storage.resize_
    resize_as_ = storage.resize_as_
    set_ = storage.set_
    untyped_storage = storage.untyped_storage
    storage = storage.storage

    size = inspection.size
    dim = ndimension = inspection.dim
    numel = nelement = inspection.numel
    element_size = inspection.element_size
    itemsize = property(inspection.element_size)
    nbytes = property(inspection.nbytes)
    get_device = inspection.get_device
    layout = property(inspection.layout)
    volatile = property(inspection.volatile, inspection.set_volatile)
    stride = inspection.stride
    storage_offset = inspection.storage_offset
    data_ptr = inspection.data_ptr
    is_contiguous = inspection.is_contiguous
    is_floating_point = inspection.is_floating_point
    is_inference = inspection.is_inference
    is_signed = inspection.is_signed
    is_complex = inspection.is_complex
    is_nonzero = inspection.is_nonzero
    is_same_size = inspection.is_same_size
    is_set_to = inspection.is_set_to
    is_cpu = property(inspection.is_cpu)
    is_pinned = is_shared = is_conj = is_neg = inspection.never
    is_meta = is_mkldnn = is_mps = is_xla = is_xpu = property(inspection.never)
    is_nested = is_quantized = is_sparse = is_sparse_csr = property(inspection.never)
    _is_view = inspection.is_view
    item = inspection.item
    tolist = inspection.tolist
    numpy = inspection.numpy
    __array__ = inspection.as_array
    __bool__ = inspection.as_bool
    __int__ = inspection.as_int
    __float__ = inspection.as_float
    __complex__ = inspection.as_complex
    __index__ = inspection.as_index
    __len__ = inspection.length
    __iter__ = inspection.iterate
    __contains__ = inspection.contains
    __repr__ = printing.describe
    __format__ = printing.format_

    apply_ = interchange.apply_
    as_subclass = interchange.as_subclass
    _make_subclass = staticmethod(interchange.make_subclass)
    __dlpack__ = interchange.to_dlpack
    __dlpack_device__ = interchange.dlpack_device
    __array_wrap__ = interchange.array_wrap
    __array_priority__ = 1000  # so that NumPy leaves `np.float32(2) * x` to the tensor
