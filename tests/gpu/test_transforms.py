"""Forward mode, vmap and subclasses give on a GPU what they give on the CPU."""

import pytest

import teachgrad as torch
from teachgrad import func, nn
from tests.oracle import assert_same, plain

pytestmark = pytest.mark.gpu


def per_sample(device):
    layers = nn.Conv2d(1, 3, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.LayerNorm(12)
    model = nn.Sequential(*layers, nn.Linear(12, 4)).to(device)

    def loss(weights, image, label):
        scores = func.functional_call(model, weights, image[None])
        return nn.functional.cross_entropy(scores, label[None]) + scores[0, label].square().mean()

    batch = torch.randn(3, 1, 6, 6).to(device), torch.tensor([0, 3, 1], device=device)
    return [
        *func.vmap(func.grad(loss), (None, 0, 0))(dict(model.named_parameters()), *batch).values()
    ]


def hessian(device):
    w = torch.randn(3, 3).to(device)

    def f(x):
        h = (w @ x).tanh() * 2
        h[1:] = x[:2].exp()
        return h.softmax(0).sort().values.cumsum(0).prod()

    x = torch.randn(3).to(device)
    return [func.hessian(f)(x), func.vmap(func.jacfwd(f))(w), func.vmap(lambda _: x)(w)]


def subclass(device):
    x = torch.ones(2, device=device).as_subclass(type("Mine", (torch.Tensor,), {}))
    assert type(x * 2).__name__ == "Mine"
    return [(x * 2).exp()]


@pytest.mark.parametrize("program", [per_sample, hessian, subclass])
def test_agrees_with_the_cpu(program, cuda):
    results = []
    for device in "cpu", cuda:
        torch.manual_seed(0)
        results.append(program(device))
    assert all(each.is_cuda for each in results[1])
    assert_same(*[plain([each.cpu() for each in found]) for found in results])
