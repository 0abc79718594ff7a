"""Tensors print character for character as in PyTorch."""

import itertools

import numpy as np
import pytest

from tests.oracle import agree, namespace

pytestmark = pytest.mark.pytorch

SHAPES = (), (1,), (30,), (2, 3), (2, 1, 12), (1001,), (7, 150), (2, 11, 7, 7)
OPTIONS = [
    {},
    {"precision": 1},
    {"precision": 0},
    {"sci_mode": True},
    {"sci_mode": False},
    {"linewidth": 30},
    {"threshold": 4, "edgeitems": 1},
    {"threshold": 4, "edgeitems": 0},
    {"profile": "short"},
]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("kind", ["float32", "float64", "float16", "int64", "int32", "bool"])
def test_any_values(kind, options):
    def program(torch):
        rng, texts = np.random.default_rng(0), []
        torch.set_printoptions(**options)
        try:
            for shape, scale, whole in itertools.product(
                SHAPES, [1e-6, 1, 900, 1e9], [False, True]
            ):
                values = np.asarray(rng.uniform(-1, 2, shape) * scale)
                values = torch.tensor(np.asarray(values.round()) if whole else values)
                texts.append(repr(values.float().to(getattr(torch, kind))))
        finally:
            torch.set_printoptions(profile="default")
        return texts

    agree(program)


@pytest.mark.parametrize(
    "source",
    [
        "torch.tensor([nan, inf, -inf, -0.0, 1.5])",
        "torch.tensor([[nan, 0], [2, -inf]])",
        "torch.zeros(0), torch.zeros(0, 2, dtype=torch.int64), torch.zeros(0, dtype=torch.bool)",
        "[torch.full((n,), 0.5, dtype=torch.float64, requires_grad=True) * 2 for n in range(20)]",
        "nn.Parameter(torch.ones(2, 2)), nn.Parameter(torch.ones(()), requires_grad=False)",
        "torch.ones(2, 2, requires_grad=True)[0]",
        "torch.ones(2).as_subclass(type('Image', (torch.Tensor,), {'__module__': 'm'}))",
        "torch.ones(2, 3).shape, torch.float32, torch.strided, torch.channels_last",
    ],
)
def test_special_cases(source):
    agree(lambda torch: repr(eval(source, namespace(torch))))


def test_the_default_dtype_goes_unsaid():
    def program(torch):
        torch.set_default_dtype(torch.float64)
        try:
            return repr([torch.ones(1), torch.ones(1).float(), torch.tensor(0.5), torch.rand(1)])
        finally:
            torch.set_default_dtype(torch.float32)

    agree(program)
