"""`autograd.functional` against PyTorch, for every form of input, output and option."""

import pytest

from tests.oracle import agree

pytestmark = pytest.mark.pytorch

# A function, and its inputs.
FUNCTIONS = [
    "lambda x: (x**3).sum(), r(3)",
    "lambda x: (x**3).sum(), r(2, 2).requires_grad_()",
    "lambda x: x.exp(), r()",
    "lambda x: x.tanh() @ x.t(), r(2, 3)",
    "lambda x, y: (x * y.exp()).sum(), (r(2), r(1).requires_grad_())",
    "lambda x, y: (x * y, x.exp()), (r(2), r(2))",
    "lambda x: (x.exp().sum(),), (r(2),)",
    "lambda x: (2 * x).sum(), r(2)",
    "lambda x, unused: x.exp().sum(), (r(2), r(3))",
    "lambda x: x.detach().sum(), r(2)",
    "lambda x: x, r(2)",
    "lambda x: 1.0, r(2)",
    "lambda x, y: x + y, [r(1), r(1)]",
]


def like(torch, value):
    if isinstance(value, tuple):
        return tuple(like(torch, each) for each in value)
    return torch.randn_like(value) if torch.is_tensor(value) else None


def outcome(torch, name, source, vector=like, **options):
    function, inputs = eval(source, {"r": lambda *shape: torch.randn(shape, dtype=torch.float64)})
    if name not in ("jacobian", "hessian"):
        arguments = inputs if isinstance(inputs, tuple | list) else [inputs]
        options["v"] = vector(torch, function(*arguments) if name == "vjp" else inputs)
    try:
        result = getattr(torch.autograd.functional, name)(function, inputs, **options)
    except (RuntimeError, TypeError) as error:
        return type(error).__name__
    return type(result).__name__, result


@pytest.mark.parametrize("name", ["vjp", "jvp", "vhp", "hvp", "jacobian", "hessian"])
@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("source", FUNCTIONS)
def test_same_result_or_error(name, source, create_graph, strict):
    agree(lambda torch: outcome(torch, name, source, create_graph=create_graph, strict=strict))


@pytest.mark.parametrize("name", ["vjp", "jvp", "vhp", "hvp"])
@pytest.mark.parametrize("vector", [lambda torch, _: None, lambda torch, _: torch.ones(7)])
def test_a_missing_or_wrong_vector(name, vector):
    agree(lambda torch: [outcome(torch, name, source, vector) for source in FUNCTIONS[:6]])


@pytest.mark.parametrize("name", ["jacobian", "hessian"])
def test_vectorize(name):
    agree(lambda torch: [outcome(torch, name, each, vectorize=True) for each in FUNCTIONS[:6]])


def test_a_jacobian_can_be_trained_on_and_works_under_no_grad():
    def program(torch):
        layer, jacobian = torch.nn.Linear(3, 2), torch.autograd.functional.jacobian
        x = torch.randn(3)
        jacobian(lambda x: layer(x).tanh(), x, create_graph=True).pow(2).sum().backward()
        with torch.no_grad():
            return layer.weight.grad, layer.bias.grad, jacobian(layer, x), x.requires_grad

    agree(program)
