"""Operations that run along dimensions."""

from teachgrad.core.operators.reductions import (
    counting,
    cumulative,
    extremes,
    histograms,
    norms,
    sorting,
    statistics,
    summing,
)
from teachgrad.core.operators.reductions import softmax as softmaxes


class ReducingMethods:
    __slots__ = ()

    sum = summing.sum
    nansum = summing.nansum
    sum_to_size = summing.sum_to_size
    mean = summing.mean
    nanmean = summing.nanmean

    var = statistics.var
    std = statistics.std
    quantile = statistics.quantile

    norm = norms.norm
    dist = norms.dist

    softmax = softmaxes.softmax
    log_softmax = softmaxes.log_softmax
    logsumexp = softmaxes.logsumexp

    max = extremes.max
    min = extremes.min
    amax = extremes.amax
    amin = extremes.amin
    aminmax = extremes.aminmax
    argmax = extremes.argmax
    argmin = extremes.argmin

    sort = sorting.sort
    argsort = sorting.argsort
    msort = sorting.msort
    topk = sorting.topk
    kthvalue = sorting.kthvalue
    median = sorting.median
    nanmedian = sorting.nanmedian
    mode = sorting.mode

    prod = cumulative.prod
    cumsum = cumulative.cumsum
    cumsum_ = cumulative.cumsum_
    cumprod = cumulative.cumprod
    cumprod_ = cumulative.cumprod_
    cummax = cumulative.cummax
    cummin = cumulative.cummin
    logcumsumexp = cumulative.logcumsumexp
    diff = cumulative.diff

    all = counting.all
    any = counting.any
    count_nonzero = counting.count_nonzero
    unique = counting.unique
    unique_consecutive = counting.unique_consecutive
    bincount = counting.bincount
    histc = counting.histc
    histogram = histograms.histogram
