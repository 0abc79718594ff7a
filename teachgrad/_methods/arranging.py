"""Views, indexing and matrix products."""

from teachgrad.operators import reshaping, slicing, splitting, strided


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

    select = slicing.select
    narrow = slicing.narrow
    diagonal = slicing.diagonal
    as_strided = strided.as_strided
    unbind = splitting.unbind
    split = splitting.split_method
    chunk = splitting.chunk
