"""For a seed, initialisers and new layers draw PyTorch's very numbers."""

import pytest

import teachgrad
from tests.oracle import agree, namespace

FILLS = [
    "uniform_(w(3, 4), -2, b=3)",
    "normal_(w(5, 4), std=0.1)",
    "normal_(w(3), generator=torch.Generator().manual_seed(5))",
    "constant_(w(2), 0.3)",
    "ones_(w())",
    "zeros_(w(2))",
    "eye_(w(2, 3))",
    "dirac_(w(4, 3, 3, 2))",
    "dirac_(w(6, 2, 3), groups=2)",
    "xavier_uniform_(w(3, 4, 2), calculate_gain('tanh'))",
    "xavier_normal_(w(5, 4), gain=calculate_gain('leaky_relu', 0.2))",
    "xavier_uniform(w(3, 4))",
    "kaiming_uniform_(w(3, 4), a=0.1)",
    "kaiming_normal_(w(3, 2, 2, 2), mode='fan_out', nonlinearity='relu')",
    "kaiming_normal_(w(0, 3))",
    "kaiming_normal_(w(4, 5).t())",
    "trunc_normal_(w(30))",
    "trunc_normal_(w(2, 3).double(), 0.5, 2.0, -1, 1)",
    "trunc_normal_(w(20), 0.0, 1.0, 1.0, 3.0)",
    "orthogonal_(w(5, 3))",
    "orthogonal_(w(3, 2, 4), gain=2)",
    "orthogonal_(w(4, 4).double())",
    "orthogonal_(w(0, 2))",
    "sparse_(w(5, 3), 0.3)",
]
LAYERS = [
    "Linear(3, 2)",
    "Linear(0, 2, dtype=torch.float64)",
    "Linear(3, 2, bias=False, device='cpu')",
    "Bilinear(2, 3, 2)",
    "Embedding(5, 4)",
    "Embedding(5, 2, padding_idx=-1, max_norm=2.0, norm_type=1, scale_grad_by_freq=True)",
    "Embedding.from_pretrained(torch.ones(2, 3), freeze=False, padding_idx=0)",
    "Dropout(0.1, True)",
    "Flatten()",
    "Unflatten(1, torch.Size([2, 3]))",
    "BCEWithLogitsLoss(pos_weight=torch.ones(2))",
]


def evaluate(torch, source):
    def weight(*shape):
        return torch.nn.Parameter(torch.full(shape, 9.0))

    return eval(source, vars(torch.nn.init) | namespace(torch) | {"w": weight})


@pytest.mark.pytorch
@pytest.mark.parametrize("source", FILLS)
def test_fills_and_leaves_the_generator_where_pytorch_does(source):
    agree(lambda torch: (evaluate(torch, source), torch.rand(1)), 1e-5)


@pytest.mark.pytorch
@pytest.mark.parametrize("source", LAYERS)
def test_a_new_layer_has_pytorchs_weights_and_repr(source):
    def program(torch):
        layer = evaluate(torch, f"nn.{source}")
        return repr(layer), dict(layer.state_dict(keep_vars=True))

    agree(program, 1e-6)


@pytest.mark.parametrize(
    "source",
    [
        "xavier_uniform_(w(3))",
        "kaiming_uniform_(w(3, 3), mode='fan')",
        "calculate_gain('gelu')",
        "calculate_gain('leaky_relu', True)",
        "eye_(w(3))",
        "orthogonal_(w(3))",
        "dirac_(w(3, 3))",
        "dirac_(w(3, 3, 3), 2)",
    ],
)
def test_bad_arguments_are_refused(source):
    with pytest.raises(ValueError, match=r"\w"):
        evaluate(teachgrad, source)
