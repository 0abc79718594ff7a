"""`torch.special`: mostly the functions of `torch`, under the names that SciPy gives them."""

import math

from teachgrad._compat import lazy
from teachgrad.core.functions import (
    digamma,
    erf,
    erfc,
    erfinv,
    exp2,
    expm1,
    log1p,
    log_softmax,
    logit,
    logsumexp,
    polygamma,
    round,
    sinc,
    softmax,
    xlogy,
)
from teachgrad.core.functions import digamma as psi
from teachgrad.core.functions import igamma as gammainc
from teachgrad.core.functions import igammac as gammaincc
from teachgrad.core.functions import lgamma as gammaln
from teachgrad.core.functions import mvlgamma as multigammaln
from teachgrad.core.functions import sigmoid as expit
from teachgrad.core.overrides import public
from teachgrad.core.tensor import Tensor

__all__ = [
    "digamma", "entr", "erf", "erfc", "erfinv", "exp2", "expit", "expm1", "gammainc", "gammaincc",
    "gammaln", "log1p", "log_softmax", "logit", "logsumexp", "multigammaln", "ndtr", "polygamma",
    "psi", "round", "sinc", "softmax", "xlogy",
]  # fmt: skip


def entr(input: Tensor) -> Tensor:
    """`-x log(x)`: one term of an entropy."""
    return (-xlogy(input, input)).masked_fill(input < 0, -math.inf)


def ndtr(input: Tensor) -> Tensor:
    """The chance that a standard normal draw is below `input`."""
    return erfc(input * -math.sqrt(0.5)) / 2


for _name in __all__:
    globals()[_name] = public(globals()[_name], _name, __name__)

lazy.explain_missing_names(__name__)
