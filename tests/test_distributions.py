"""The distributions draw PyTorch's numbers, and give its values, gradients and errors."""

from importlib import import_module

import pytest

from tests.core.engine.programs import outcome
from tests.oracle import agree

pytestmark = pytest.mark.pytorch

VALID = [
    "Normal(a, b)", "Normal(a, 2)", "Normal(0, b[0])", "Uniform(-a, b)", "Uniform(a, 3.0)",
    "Bernoulli(a)", "Bernoulli(logits=a - b)", "Categorical(a)", "Categorical(logits=a * 4)",
    "Categorical(b[0])", "Categorical(logits=a.masked_fill(a == a.min(), -float('inf')))",
]  # fmt: skip
INVALID = [
    "Normal(a, -b)", "Normal(a / 0 * 0, b)", "Uniform(b + 1, a)", "Bernoulli(a + 1)", "Bernoulli()",
    "Categorical(a, b)", "Categorical(a[0, 0])", "Categorical(logits=a / 0 * 0)",
    "Categorical(a).log_prob(a.long() + 3)", "Bernoulli(a).log_prob(b)", "Categorical(a).rsample()",
    "Uniform(0, 1).log_prob(a + 1)", "Normal(a, -b, validate_args=False).batch_shape",
]  # fmt: skip


def build(torch, source):
    a, b = (torch.rand(2, 3, requires_grad=True) for _ in range(2))
    names = vars(import_module(f"{torch.__name__}.distributions")) | {"a": a, "b": b}
    return eval(source, names), a, b


@pytest.mark.parametrize("shape", [(), (4, 5)])
@pytest.mark.parametrize("source", VALID)
def test_draws_and_their_gradients(source, shape):
    def program(torch):
        made, a, b = build(torch, source)
        drawn = made.sample(shape)
        values = [made.log_prob(drawn), made.entropy()]
        values += [made.rsample(shape)] if made.has_rsample else []
        sum(each.sum() for each in values).backward()
        return drawn, values, made.batch_shape, a.grad, b.grad

    agree(program)


@pytest.mark.parametrize(
    "source",
    [
        "kl_divergence(Normal(a, b), Normal(0, 1))",
        "kl_divergence(Categorical(a), Categorical(logits=b[0]))",
        "Normal(a, b).cdf(b)",
        "normal.Normal(0, 1).sample((2,))",
    ],
)
def test_closed_forms(source):
    agree(lambda torch: build(torch, source)[0])


@pytest.mark.parametrize("source", INVALID)
def test_arguments_are_checked(source):
    agree(lambda torch: outcome(lambda: build(torch, source)[0]))
