"""Views, indexing and matrix products."""

from teachgrad.core.operators import composites
from teachgrad.core.operators.copies import diagonals, rearranging, stacking
from teachgrad.core.operators.indexing import (
    advanced,
    masks,
    scatter,
    scatter_reducing,
    slices_by_index,
    subscripts,
)
from teachgrad.core.operators.linalg import (
    matmul,
    matrices,
    orthogonal,
    products,
    singular_values,
    tensor_products,
    triangular,
)
from teachgrad.core.operators.views import (
    dimensions,
    reshaping,
    slicing,
    splitting,
    squeezing,
    strided,
    transposing,
    untied_views,
)


class ArrangingMethods:
    __slots__ = ()

    view = reshaping.view
    view_as = reshaping.view_as
    reshape = reshaping.reshape
    reshape_as = reshaping.reshape_as
    flatten = reshaping.flatten
    expand = reshaping.expand
    expand_as = reshaping.expand_as
    squeeze = squeezing.squeeze
    squeeze_ = squeezing.squeeze_
    unsqueeze = squeezing.unsqueeze
    unsqueeze_ = squeezing.unsqueeze_
    transpose = transposing.transpose
    transpose_ = transposing.transpose_
    t = transposing.t
    t_ = transposing.t_
    permute = transposing.permute
    swapaxes = dimensions.swapaxes
    swapaxes_ = dimensions.swapaxes_
    swapdims = transposing.transpose
    swapdims_ = transposing.transpose_
    movedim = dimensions.movedim
    moveaxis = dimensions.movedim
    ravel = dimensions.ravel
    unflatten = dimensions.unflatten
    broadcast_to = dimensions.broadcast_to
    adjoint = dimensions.adjoint
    T = property(dimensions.reverse_dims)
    H = property(dimensions.matrix_adjoint)
    mH = property(dimensions.adjoint)
    mT = property(dimensions.matrix_transpose)
    select = slicing.select
    narrow = slicing.narrow
    diagonal = slicing.diagonal
    unfold = slicing.unfold
    as_strided = strided.as_strided
    as_strided_ = strided.as_strided_
    unbind = splitting.unbind
    chunk = splitting.chunk
    split_with_sizes = splitting.split_with_sizes
    split = splitting.split_method
    tensor_split = stacking.tensor_split
    hsplit = stacking.hsplit
    vsplit = stacking.vsplit
    dsplit = stacking.dsplit
    unsafe_chunk = untied_views.unsafe_chunk
    unsafe_split = untied_views.unsafe_split
    unsafe_split_with_sizes = untied_views.unsafe_split_with_sizes

    __getitem__ = subscripts.get_item
    __setitem__ = subscripts.set_item
    __delitem__ = subscripts.delete_item
    index_put = advanced.index_put
    index_put_ = advanced.index_put_
    gather = scatter.gather
    take = scatter.take
    take_along_dim = scatter.take_along_dim
    scatter_add = scatter.scatter_add
    scatter_add_ = scatter.scatter_add_
    scatter_ = scatter.scatter_
    scatter = scatter.scatter
    index_select = slices_by_index.index_select
    index_add = slices_by_index.index_add
    index_add_ = slices_by_index.index_add_
    index_copy = slices_by_index.index_copy
    index_copy_ = slices_by_index.index_copy_
    index_fill = slices_by_index.index_fill
    index_fill_ = slices_by_index.index_fill_
    scatter_reduce = scatter_reducing.scatter_reduce
    scatter_reduce_ = scatter_reducing.scatter_reduce_
    index_reduce = scatter_reducing.index_reduce
    index_reduce_ = scatter_reducing.index_reduce_
    nonzero = masks.nonzero
    argwhere = masks.argwhere
    masked_select = masks.masked_select
    masked_scatter = masks.masked_scatter
    masked_scatter_ = masks.masked_scatter_

    flip = rearranging.flip
    fliplr = rearranging.fliplr
    flipud = rearranging.flipud
    rot90 = rearranging.rot90
    roll = rearranging.roll
    repeat = rearranging.repeat
    tile = rearranging.tile
    repeat_interleave = rearranging.repeat_interleave
    __reversed__ = rearranging.backwards
    tril = diagonals.tril
    tril_ = diagonals.tril_
    triu = diagonals.triu
    triu_ = diagonals.triu_
    diag = diagonals.diag
    diag_embed = diagonals.diag_embed
    diagflat = diagonals.diagflat
    fill_diagonal_ = diagonals.fill_diagonal_
    trace = diagonals.trace

    __matmul__ = matmul.matmul_operator
    __rmatmul__ = matmul.reflected_matmul
    matmul = matmul.matmul
    inverse = matrices.inverse
    det = matrices.det
    logdet = matrices.logdet
    slogdet = matrices.slogdet
    matrix_power = matrices.matrix_power
    matrix_exp = matrices.matrix_exp
    cholesky = triangular.cholesky
    cholesky_solve = triangular.cholesky_solve
    cholesky_inverse = triangular.cholesky_inverse
    qr = orthogonal.qr
    svd = singular_values.svd
    pinverse = singular_values.pinverse
    mm = products.mm
    bmm = products.bmm
    mv = products.mv
    dot = products.dot
    vdot = products.vdot
    outer = products.outer
    ger = products.outer
    addmm = products.addmm
    addmm_ = products.addmm_
    addmv = products.addmv
    addmv_ = products.addmv_
    baddbmm = products.baddbmm
    baddbmm_ = products.baddbmm_
    inner = tensor_products.inner
    kron = tensor_products.kron
    cross = tensor_products.cross

    addbmm = composites.addbmm
    addr = composites.addr
    corrcoef = composites.corrcoef
    cov = composites.cov
    float_power = composites.float_power
    logaddexp2 = composites.logaddexp2
    renorm = composites.renorm
    renorm_ = composites.renorm_
    select_scatter = composites.select_scatter
    sinc = composites.sinc
    slice_scatter = composites.slice_scatter
