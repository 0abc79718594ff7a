"""The distributions draw PyTorch's numbers, and give its values, gradients and errors."""

import copy
import itertools
import pickle
from importlib import import_module

import pytest

import teachgrad
from tests.core.engine.programs import outcome
from tests.oracle import agree, assert_same, plain

COVARIANCE = "a.T @ a + torch.eye(3)"
VALID = [
    "Normal(a, b)", "Normal(a, 2)", "Normal(0, b[0])", "Uniform(-a, b)", "Uniform(a, 3.0)",
    "Bernoulli(a)", "Bernoulli(logits=a - b)", "Categorical(a)", "Categorical(logits=a * 4)",
    "Categorical(b[0])", "Categorical(logits=a.masked_fill(a == a.min(), -float('inf')))",
    "LogNormal(a, b)", "Laplace(a, b)", "Cauchy(a, b)", "Gumbel(a, b)", "Exponential(a)",
    "Gamma(a * 4, b)", "Gamma(2.0, b)", "Chi2(a * 5)", "Beta(a * 5, b * 3)", "Dirichlet(a * 4)",
    "StudentT(a * 4 + 0.5, b, 2.0)", "Poisson(a * 30)", "Binomial(7, a)",
    "Binomial(90, logits=a - b)", "Multinomial(6, a)", "Multinomial(2, logits=b[0])",
    "OneHotCategorical(a)", "OneHotCategoricalStraightThrough(logits=a)",
    f"MultivariateNormal(b, {COVARIANCE})", f"MultivariateNormal(b[0], None, {COVARIANCE})",
    "MultivariateNormal(b[0], scale_tril=(a[:, None] + torch.eye(3)).tril())",
    "Independent(Normal(a, b), 1)", "Independent(Bernoulli(a), 2)",
    "MixtureSameFamily(Categorical(a), Normal(b, a))",
    "MixtureSameFamily(Categorical(a[:, 0]), Independent(Normal(b, a), 1))",
    "TransformedDistribution(Normal(a, b), [TanhTransform(1), AffineTransform(b, 2.0)])",
    "TransformedDistribution(Uniform(0, 1), [SigmoidTransform().inv, AffineTransform(a, -b)])",
    "TransformedDistribution(Normal(a, b), [SoftplusTransform(), PowerTransform(b + 1)])",
    "TransformedDistribution(Normal(a, b), AffineTransform(b, a, event_dim=1))",
    "TransformedDistribution(Laplace(a, b), IndependentTransform(ExpTransform(), 1))",
]  # fmt: skip
INVALID = [
    "Normal(a, -b)", "Normal(a / 0 * 0, b)", "Uniform(b + 1, a)", "Bernoulli(a + 1)", "Bernoulli()",
    "Categorical(a, b)", "Categorical(a[0, 0])", "Categorical(logits=a / 0 * 0)",
    "Categorical(a).log_prob(a.long() + 3)", "Bernoulli(a).log_prob(b)", "Categorical(a).rsample()",
    "Uniform(0, 1).log_prob(a + 1)", "Normal(a, -b, validate_args=False).batch_shape",
    "Normal([0.0], 1)", "Normal(a, b).log_prob(0.5)", "Normal(a, b).log_prob(a.T)", "Beta(a, -b)",
    "Gamma(a, b).log_prob(-a)", "Dirichlet(a).log_prob(b)", "Dirichlet(a[0, 0])", "Poisson(-a)",
    "Poisson(a).log_prob(b)", "Binomial(2.5, a)", "Multinomial(2, a).log_prob(b + 1)",
    "MultivariateNormal(a)", "MultivariateNormal(a, -a.T @ a)", "Independent(Normal(a, b), 3)",
    "MultivariateNormal(a, torch.eye(3)).log_prob(a[:, :1])", "LogNormal(a, b).log_prob(-a)",
    "MixtureSameFamily(Categorical(a.T), Normal(a, b))", "TransformedDistribution(Normal(a, b), 1)",
    "kl_divergence(Normal(a, b), Cauchy(a, b))", "ExpTransform(cache_size=2)",
]  # fmt: skip
SCALARS = [
    "Normal(a, b)", "Laplace(a, b)", "Gumbel(a, b)", "Exponential(a)", "Gamma(a, b)", "Beta(a, b)",
    "Uniform(a / 3, b / 3 + 0.4)", "Uniform(-a, b + 1)", "Cauchy(a, b)", "Bernoulli(a)",
    "Poisson(a)", "Binomial(3, a)", "LogNormal(a, b)",
]  # fmt: skip
VECTORS = [
    "Dirichlet(a)", "Categorical(a)", "OneHotCategorical(a)", "Independent(Normal(a, b), 1)",
    f"MultivariateNormal(b, {COVARIANCE})",
]  # fmt: skip
QUESTIONS = """
    d.mean d.mode d.variance d.stddev d.entropy() d.perplexity() d.log_prob(x) d.cdf(x) d.icdf(u)
    d.enumerate_support() d.enumerate_support(False) d.batch_shape d.event_shape d.has_rsample
    d.has_enumerate_support d.support.check(x) d.support.is_discrete d.support.event_dim
    d.expand((2,*d.batch_shape)).sample((2,)) d.expand((2,*d.batch_shape)).log_prob(x)
"""


def build(torch, source):
    a, b = (torch.rand(2, 3).mul(0.8).add(0.1).requires_grad_() for _ in range(2))
    names = vars(import_module(f"{torch.__name__}.distributions")) | {"a": a, "b": b}
    return eval(source, names | {"torch": torch}), a, b


def with_gradients(torch, compute, leaves):
    try:
        value = compute()
    except NotImplementedError:
        return "not implemented"
    if not isinstance(value, torch.Tensor):
        return value
    if not (value.requires_grad and value.isfinite().all()):
        return value.detach(), [torch.zeros_like(leaf) for leaf in leaves]
    try:
        total = (value * torch.linspace(1, 2, value.numel()).view(value.shape)).sum()
        found = torch.autograd.grad(total, leaves, retain_graph=True, materialize_grads=True)
    except NotImplementedError:
        return value.detach(), "no derivative"
    return value.detach(), [each.detach() for each in found]


@pytest.mark.pytorch
@pytest.mark.parametrize("shape", [(), (4, 5)])
@pytest.mark.parametrize("source", VALID)
def test_draws_and_their_gradients(source, shape):
    def program(torch):
        made, *leaves = build(torch, source)
        drawn = made.sample(shape), made.sample(shape)
        return drawn, with_gradients(torch, lambda: made.rsample(shape), leaves)

    # PyTorch approximates how a gamma or a beta draw moves with its parameters.
    agree(program, 2e-2 if source.startswith(("Gamma", "Chi2", "Beta", "Diri", "Stud")) else None)


@pytest.mark.pytorch
@pytest.mark.parametrize("source", VALID)
def test_methods_and_properties(source):
    def program(torch):
        made, *leaves = build(torch, source)
        names = {"d": made, "x": made.sample((2,)), "u": torch.rand(2, 3)}
        answers = {"repr": repr(made)}
        for text in QUESTIONS.split():
            answers[text] = with_gradients(torch, lambda text=text: eval(text, names), leaves)
        return answers

    agree(program, 1e-3)


@pytest.mark.pytorch
@pytest.mark.parametrize(
    ("p", "q"), [*itertools.product(SCALARS, SCALARS), *zip(VECTORS, VECTORS, strict=True)]
)
def test_kl_divergence(p, q):
    def program(torch):
        (first, *ours), (second, *theirs) = build(torch, p), build(torch, q)
        divergence = torch.distributions.kl_divergence
        return with_gradients(torch, lambda: divergence(first, second), ours + theirs)

    agree(program, 1e-3)


@pytest.mark.pytorch
@pytest.mark.parametrize("source", INVALID)
def test_arguments_are_checked(source):
    agree(lambda torch: outcome(lambda: build(torch, source)[0]))


@pytest.mark.pytorch
def test_subclasses_of_the_users_own():
    def program(torch):
        D = torch.distributions

        class Cube(D.Transform):
            domain = codomain = D.constraints.real
            bijective = True

            def _call(self, x):
                return x**3

            def _inverse(self, y):
                return y.sign() * y.abs() ** (1 / 3)

            def log_abs_det_jacobian(self, x, y):
                return (3 * x**2).log()

        class Cubed(D.TransformedDistribution):
            def __init__(self, loc):
                super().__init__(D.normal.Normal(loc, 1.0), [Cube(cache_size=1)])

        D.register_kl(Cubed, D.Normal)(lambda p, q: "mine")
        made = Cubed(torch.zeros(3))
        return made.log_prob(made.rsample()), D.kl_divergence(made, D.Normal(0, 1))

    agree(program)


@pytest.mark.parametrize("a", [0.01, 0.7, 3.0, 500.0])
def test_a_gamma_draw_keeps_its_quantile_as_the_parameter_moves(a):
    teachgrad.manual_seed(0)
    alpha = teachgrad.full((20,), a, dtype=teachgrad.float64, requires_grad=True)
    drawn = teachgrad.distributions.Gamma(alpha, 1.0).rsample()
    (slope,) = teachgrad.autograd.grad(drawn.sum(), alpha)
    step = a * 1e-7
    before, after = alpha.igamma(drawn), (alpha + step).igamma(drawn + step * slope)
    assert (after - before).abs().max() < 1e-10


@pytest.mark.parametrize("source", VALID)
def test_copies(source):
    with teachgrad.no_grad():
        made = build(teachgrad, source)[0]
    drawn = made.sample()
    twin = pickle.loads(pickle.dumps(copy.copy(made)))
    assert_same(plain(twin.log_prob(drawn).detach()), plain(made.log_prob(drawn).detach()))
