"""`torch.distributions`: random draws, their probabilities, and gradients through both.

`sample` draws with no graph. A gradient reaches the parameters through `log_prob` of what was
drawn, or through `rsample`, which is a differentiable function of noise.
"""

from teachgrad._compat import lazy
from teachgrad.distributions.bernoulli import Bernoulli as Bernoulli
from teachgrad.distributions.beta import Beta as Beta
from teachgrad.distributions.binomial import Binomial as Binomial
from teachgrad.distributions.categorical import Categorical as Categorical
from teachgrad.distributions.cauchy import Cauchy as Cauchy
from teachgrad.distributions.chi2 import Chi2 as Chi2
from teachgrad.distributions.dirichlet import Dirichlet as Dirichlet
from teachgrad.distributions.distribution import Distribution as Distribution
from teachgrad.distributions.exponential import Exponential as Exponential
from teachgrad.distributions.gamma import Gamma as Gamma
from teachgrad.distributions.gumbel import Gumbel as Gumbel
from teachgrad.distributions.independent import Independent as Independent
from teachgrad.distributions.kl import kl_divergence as kl_divergence
from teachgrad.distributions.kl import register_kl as register_kl
from teachgrad.distributions.laplace import Laplace as Laplace
from teachgrad.distributions.log_normal import LogNormal as LogNormal
from teachgrad.distributions.mixture_same_family import MixtureSameFamily as MixtureSameFamily
from teachgrad.distributions.multinomial import Multinomial as Multinomial
from teachgrad.distributions.multivariate_normal import MultivariateNormal as MultivariateNormal
from teachgrad.distributions.normal import Normal as Normal
from teachgrad.distributions.one_hot_categorical import OneHotCategorical as OneHotCategorical
from teachgrad.distributions.one_hot_categorical import (
    OneHotCategoricalStraightThrough as OneHotCategoricalStraightThrough,
)
from teachgrad.distributions.poisson import Poisson as Poisson
from teachgrad.distributions.studentT import StudentT as StudentT
from teachgrad.distributions.transformed_distribution import (
    TransformedDistribution as TransformedDistribution,
)
from teachgrad.distributions.transforms import *  # noqa: F403
from teachgrad.distributions.uniform import Uniform as Uniform

lazy.explain_missing_names(__name__)
