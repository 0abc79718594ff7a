"""The gamma family, `torch.special`, and functions that are composed of others."""

from tests.core.operators.cases import each

EDGES = "lit([0.0, -0.0, 1, 2, 1e-30, 1e30, 171.5, inf, nan])"

CASES = [
    *each(
        "lgamma digamma",
        "torch.@@(pos(3, 4) * 5)",
        "(f(9) * 4).@@()",
        "f32(3).abs().@@_()",
        "ints(4).@@()",
        f"torch.@@({EDGES}.detach())",
    ),
    *each("0 2 5", "torch.polygamma(@@, pos(5) * 3)", "(prob(5) - 3).polygamma(@@)"),
    "torch.polygamma(1, f32(5) * 3), pos(3).clone().polygamma_(2)",
    "! torch.polygamma(-1, f(2))",
    "? (pos(3) + 2).mvlgamma(3)",
    *each(
        "igamma igammac",
        "torch.@@(c(6, 1).abs() * 9, pos(5) * 4)",
        "torch.@@(lit([[0.01], [0.3], [10], [1e3]]).detach(), lit([1e-6, 0.1, 9, 990]).detach())",
        "torch.@@(lit([0, 1, 0, -1, 1]).double(), lit([1, 0, 0, 1, inf]).detach())",
        "! torch.@@(pos(2), pos(2)).sum().backward()",
    ),
    *each("expit gammaln psi logit", "torch.special.@@(prob(3))"),
    *each("entr ndtr sinc", "? torch.special.@@(pos(5))"),
    "torch.special.entr(lit([-1, 0, 1])), torch.sinc(lit([0, 1]))",
    # PyTorch only approximates the gradients of these draws: test_distributions.py compares them.
    "? torch.distributions.Gamma(pos(9), pos(9)).rsample().detach()",
    "? torch.distributions.Dirichlet(pos(3, 4)).rsample().detach()",
    "torch.binomial(lit([0, 5, 5, 30, 900]).double().expand(40, 5), c(40, 5).abs() / 1.3)",
    *each(
        "f(3,5) f(5) f(1,4) ints(2,6)",
        "? torch.cov(@@)",
        "? @@.cov(correction=0)",
    ),
    "? torch.cov(f(2, 3), fweights=lit([1, 3, 2]), aweights=pos(3))",
    "? torch.cov(f(2, 3), fweights=lit([1, 3, 2]))",
    "! torch.cov(f(2, 3), fweights=pos(3))",
    "! torch.cov(f(2, 3, 4))",
    "? torch.corrcoef(f(3, 5)).triu(1), c(4).corrcoef()",
    *each(
        "trapezoid trapz cumulative_trapezoid",
        "? torch.@@(f(3, 4))",
        "? torch.@@(f(3, 4), f(3), dim=0)",
        "? torch.@@(f(3, 4), f(3, 4))",
        "? torch.@@(f(3, 4), dx=0.3)",
        "! torch.@@(f(3, 4), f(3))",
    ),
    "? torch.addr(f(3), f(2), f(3), beta=2, alpha=3), f(2, 5).addbmm(f(4, 2, 3), f(4, 3, 5))",
    "? torch.renorm(f(4, 3), 2, 0, 1.5), f(3, 4).clone().renorm_(1, -1, 2.0)",
    "? torch.logaddexp2(f(3), f(2, 3))",
    "torch.float_power(ints(3), 2), pos(3).float_power(f(3))",
    "? torch.slice_scatter(f(2, 6), f(2, 2), 1, 1, 5, 2), f(3, 2).select_scatter(f(3), -1, -1)",
    "! torch.slice_scatter(f(6), f(2), 0, 1, 5)",
    "? torch.combinations(f(4)), torch.combinations(f(2), 3, True), torch.combinations(c(2), 3)",
    "torch.vander(c(3)), torch.vander(ints(3), 4, increasing=True)",
    "torch.unravel_index(labels(24, 2, 3), (2, 3, 4))",
]
