"""Views, indexing and matrix products."""

from teachgrad.operators import (
    indexing,
    matmul,
    products,
    reshaping,
    slicing,
    splitting,
    strided,
    subscripts,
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
    squeeze = reshaping.squeeze
    squeeze_ = reshaping.squeeze_
    unsqueeze = reshaping.unsqueeze
    unsqueeze_ = reshaping.unsqueeze_
    transpose = reshaping.transpose
    transpose_ = reshaping.transpose_
    t = reshaping.t
    t_ = reshaping.t_
    permute = reshaping.permute
    T = property(reshaping.reverse_dims)
    mT = mH = property(reshaping.matrix_transpose)

    select = slicing.select
    narrow = slicing.narrow
    diagonal = slicing.diagonal
    as_strided = strided.as_strided
    unbind = splitting.unbind
    split = splitting.split_method
    chunk = splitting.chunk

    __getitem__ = subscripts.get_item
    __setitem__ = subscripts.set_item
    __delitem__ = subscripts.delete_item
    index_put = indexing.index_put
    index_put_ = indexing.index_put_

    __matmul__ = matmul.matmul_operator
    __rmatmul__ = matmul.reflected_matmul
    matmul = matmul.matmul
    mm = products.mm
    bmm = products.bmm
    mv = products.mv
    dot = products.dot
    vdot = products.vdot
    outer = products.outer
    ger = products.ger
    addmm = products.addmm
    addmm_ = products.addmm_
    addmv = products.addmv
    addmv_ = products.addmv_
    baddbmm = products.baddbmm
    baddbmm_ = products.baddbmm_
