"""How far one distribution is from another: the mean of `log p - log q` over draws from `p`."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

from teachgrad.core.arrays.shapes import broadcast_shape
from teachgrad.core.errors import user_error
from teachgrad.core.tensor import Tensor
from teachgrad.distributions.bernoulli import Bernoulli
from teachgrad.distributions.beta import Beta
from teachgrad.distributions.binomial import Binomial
from teachgrad.distributions.categorical import Categorical
from teachgrad.distributions.cauchy import Cauchy
from teachgrad.distributions.dirichlet import Dirichlet
from teachgrad.distributions.distribution import Distribution
from teachgrad.distributions.exponential import Exponential
from teachgrad.distributions.gamma import Gamma
from teachgrad.distributions.gumbel import Gumbel
from teachgrad.distributions.independent import Independent
from teachgrad.distributions.laplace import Laplace
from teachgrad.distributions.multivariate_normal import MultivariateNormal
from teachgrad.distributions.normal import Normal
from teachgrad.distributions.one_hot_categorical import OneHotCategorical
from teachgrad.distributions.poisson import Poisson
from teachgrad.distributions.transformed_distribution import TransformedDistribution
from teachgrad.distributions.uniform import Uniform
from teachgrad.distributions.utils import _sum_rightmost
from teachgrad.nn.functional import softplus

Rule = Callable[[Any, Any], Any]
_RULES: dict[tuple[type, type], Rule] = {}


def register_kl(type_p: type, type_q: type) -> Callable[[Rule], Rule]:
    """A decorator for a function that gives the divergence between these two classes."""
    if not all(isinstance(each, type) for each in (type_p, type_q)):
        raise user_error(TypeError, "register_kl expects two Distribution subclasses.")

    def register(rule: Rule) -> Rule:
        _RULES[type_p, type_q] = rule
        return rule

    return register


def kl_divergence(p: Distribution, q: Distribution) -> Any:
    for pair in itertools.product(type(p).__mro__, type(q).__mro__):  # the most specific first
        if pair in _RULES:
            return _RULES[pair](p, q)
    raise _no_rule(p, q)


def _no_rule(p: Distribution, q: Distribution) -> Exception:
    return user_error(
        NotImplementedError,
        f"No KL(p || q) is implemented for this {type(p).__name__} and {type(q).__name__}.",
        fix="estimate it from draws, as `(p.log_prob(x) - q.log_prob(x)).mean(0)`.",
    )


def _register(types_p: Sequence[type], *types_q: type) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        _RULES.update(dict.fromkeys(itertools.product(types_p, types_q), rule))
        return rule

    return register


# Within a family


@register_kl(Normal, Normal)
def _normals(p: Normal, q: Normal) -> Any:
    ratio = (p.scale / q.scale) ** 2
    return (ratio + ((p.loc - q.loc) / q.scale) ** 2 - 1 - ratio.log()) / 2


@register_kl(MultivariateNormal, MultivariateNormal)
def _normal_vectors(p: MultivariateNormal, q: MultivariateNormal) -> Any:
    if p.event_shape != q.event_shape:
        raise user_error(ValueError, "KL-divergence needs two distributions of one event shape.")
    spread = q._squared_length(p._factor) + q._squared_length((p.loc - q.loc).unsqueeze(-1))
    return q._log_volume() - p._log_volume() + (spread - p.event_shape[0]) / 2


@register_kl(Laplace, Laplace)
def _laplaces(p: Laplace, q: Laplace) -> Any:
    gap, ratio = (p.loc - q.loc).abs(), p.scale / q.scale
    return gap / q.scale + ratio * (-gap / p.scale).exp() - ratio.log() - 1


@register_kl(Cauchy, Cauchy)
def _cauchys(p: Cauchy, q: Cauchy) -> Any:
    return (((p.scale + q.scale) ** 2 + (p.loc - q.loc) ** 2) / (4 * p.scale * q.scale)).log()


def _term(p: Tensor, q: Tensor, log_ratio: Tensor) -> Tensor:
    """`p * log(p / q)`, also where one of them is zero."""
    return (p * log_ratio).masked_fill(q == 0, math.inf).masked_fill(p == 0, 0)


@register_kl(Categorical, Categorical)
@register_kl(OneHotCategorical, OneHotCategorical)
def _choices(p: Categorical, q: Categorical) -> Any:
    return _term(p.probs, q.probs, p.logits - q.logits).sum(-1)


@register_kl(Bernoulli, Bernoulli)
def _coins(p: Bernoulli | Binomial, q: Bernoulli | Binomial) -> Any:
    heads = _term(p.probs, q.probs, softplus(-q.logits) - softplus(-p.logits))
    return heads + _term(1 - p.probs, 1 - q.probs, softplus(q.logits) - softplus(p.logits))


@register_kl(Binomial, Binomial)
def _binomials(p: Binomial, q: Binomial) -> Any:
    if (p.total_count < q.total_count).any():
        raise _no_rule(p, q)
    each_toss = p.probs * (p.logits - q.logits) + (-p.probs).log1p() - (-q.probs).log1p()
    return (p.total_count * each_toss).masked_fill(p.total_count > q.total_count, math.inf)


@register_kl(Poisson, Poisson)
def _poissons(p: Poisson, q: Poisson) -> Any:
    return p.rate * (p.rate.log() - q.rate.log()) - p.rate + q.rate


@register_kl(Dirichlet, Dirichlet)
def _dirichlets(p: Dirichlet, q: Dirichlet) -> Any:
    shift = ((p.concentration - q.concentration) * p._mean_log()).sum(-1)
    return shift + q._log_normalizer() - p._log_normalizer()


@register_kl(Beta, Beta)
def _betas(p: Beta, q: Beta) -> Any:
    return _dirichlets(p._dirichlet, q._dirichlet)


@register_kl(Independent, Independent)
def _independents(p: Independent, q: Independent) -> Any:
    if p.reinterpreted_batch_ndims != q.reinterpreted_batch_ndims:
        raise _no_rule(p, q)
    return _sum_rightmost(kl_divergence(p.base_dist, q.base_dist), p.reinterpreted_batch_ndims)


@register_kl(TransformedDistribution, TransformedDistribution)
def _transformed(p: TransformedDistribution, q: TransformedDistribution) -> Any:
    if p.transforms != q.transforms or p.event_shape != q.event_shape:
        raise _no_rule(p, q)
    return kl_divergence(p.base_dist, q.base_dist)


# Across families, KL is `-entropy(p) - mean(log q(x))`. Each `log q` is a sum of a few functions of
# `x`, so one rule for each `q` serves every `p` under which their means are known.


@_register([Beta, Exponential, Gamma, Gumbel, Laplace, Uniform], Normal)
def _to_normal(p: Distribution, q: Normal) -> Any:
    squares = (p.variance + (p.mean - q.loc) ** 2) / q.variance
    return (squares - 1) / 2 + q.entropy() - p.entropy()


def _as_gamma(p: Exponential | Gamma) -> Gamma:
    return p if isinstance(p, Gamma) else Gamma(1.0, p.rate, validate_args=False)


def _mean_log_between(low: Tensor, high: Tensor) -> Tensor:
    return (high.xlogy(high) - low.xlogy(low)) / (high - low) - 1


def _mean_log(p: Any) -> Any:
    if isinstance(p, Uniform):
        return _mean_log_between(p.low, p.high)
    if isinstance(p, Beta):
        return p._dirichlet._mean_log()[..., 0]
    return _as_gamma(p).concentration.digamma() - p.rate.log()


@_register([Beta, Exponential, Gamma, Uniform], Exponential, Gamma)
def _to_gamma(p: Distribution, q: Exponential | Gamma) -> Any:
    a = _as_gamma(q).concentration
    mean_log_q = a * q.rate.log() - a.lgamma() - q.rate * p.mean
    if isinstance(q, Gamma):
        mean_log_q = mean_log_q + (a - 1) * _mean_log(p)
    divergence = -p.entropy() - mean_log_q
    return divergence.masked_fill(p.low < 0, math.inf) if isinstance(p, Uniform) else divergence


@register_kl(Uniform, Beta)
def _uniform_to_beta(p: Uniform, q: Beta) -> Any:
    ones = (q.concentration1 - 1) * _mean_log(p)
    zeros = (q.concentration0 - 1) * _mean_log_between(1 - p.high, 1 - p.low)
    divergence = q._dirichlet._log_normalizer() - ones - zeros - p.entropy()
    return divergence.masked_fill((p.low < 0) | (p.high > 1), math.inf)


@_register([Beta, Uniform], Uniform)
def _to_uniform(p: Distribution, q: Uniform) -> Any:
    outside = (q.low > p.support.lower_bound) | (q.high < p.support.upper_bound)
    return (q.entropy() - p.entropy()).masked_fill(outside, math.inf)


def _log_mean_exp(p: Any, t: Tensor) -> Any:
    """The logarithm of the mean of `exp(t * x)`, for a negative `t`."""
    if isinstance(p, Normal):
        return t * p.loc + (t * p.scale) ** 2 / 2
    if isinstance(p, Gumbel):
        return t * p.loc + (1 - t * p.scale).lgamma()
    if isinstance(p, Uniform):
        span = t * (p.high - p.low)
        return t * p.low + (span.expm1() / span).log()
    return -_as_gamma(p).concentration * (-t / p.rate).log1p()


@_register([Exponential, Gamma, Gumbel, Normal, Uniform], Gumbel)
def _to_gumbel(p: Distribution, q: Gumbel) -> Any:
    tail = (q.loc / q.scale + _log_mean_exp(p, -1 / q.scale)).exp()
    return q.scale.log() + (p.mean - q.loc) / q.scale + tail - p.entropy()


@register_kl(Normal, Laplace)
def _normal_to_laplace(p: Normal, q: Laplace) -> Any:
    z = (p.loc - q.loc) / p.scale / math.sqrt(2)
    mean_distance = p.scale * math.sqrt(2) * ((-z * z).exp() / math.sqrt(math.pi) + z * z.erf())
    return mean_distance / q.scale + (2 * q.scale).log() - p.entropy()


@register_kl(Bernoulli, Poisson)
def _coin_to_poisson(p: Bernoulli, q: Poisson) -> Any:
    return q.rate - p.probs * q.rate.log() - p.entropy()


@_register([Exponential, Gamma, Gumbel, Laplace, Normal], Beta, Uniform)
@_register([Gumbel, Laplace, Normal], Exponential, Gamma)
@_register([Poisson], Bernoulli, Binomial)
def _infinite(p: Distribution, q: Distribution) -> Any:
    """`p` draws values that `q` never does."""
    return p.mean.new_full(broadcast_shape([p.batch_shape, q.batch_shape]), math.inf)
