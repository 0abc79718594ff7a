"""How far one distribution is from another."""

from __future__ import annotations

import math

from teachgrad.core.errors import unsupported
from teachgrad.core.tensor import Tensor
from teachgrad.distributions.categorical import Categorical
from teachgrad.distributions.distribution import Distribution
from teachgrad.distributions.normal import Normal


def kl_divergence(p: Distribution, q: Distribution) -> Tensor:
    """The mean of `log p - log q` over draws from `p`."""
    if isinstance(p, Normal) and isinstance(q, Normal):
        ratio = (p.scale / q.scale) ** 2
        return (ratio + ((p.loc - q.loc) / q.scale) ** 2 - 1 - ratio.log()) / 2
    if isinstance(p, Categorical) and isinstance(q, Categorical):
        terms = (p.probs * (p.logits - q.logits)).masked_fill(q.probs == 0, math.inf)
        return terms.masked_fill(p.probs == 0, 0).sum(-1)
    raise unsupported(f"`kl_divergence` from a {type(p).__name__} to a {type(q).__name__}")
