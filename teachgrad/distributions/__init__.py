"""`torch.distributions`: the four that policy gradients and variational autoencoders start from.

`sample` draws with no graph. A gradient reaches the parameters through `log_prob` of what was
drawn, or through `rsample`, which is a differentiable function of noise.
"""

from teachgrad._compat import lazy
from teachgrad.distributions.bernoulli import Bernoulli
from teachgrad.distributions.categorical import Categorical
from teachgrad.distributions.distribution import Distribution
from teachgrad.distributions.kl import kl_divergence
from teachgrad.distributions.normal import Normal
from teachgrad.distributions.uniform import Uniform

__all__ = ["Bernoulli", "Categorical", "Distribution", "Normal", "Uniform", "kl_divergence"]

lazy.explain_missing_names(__name__)
