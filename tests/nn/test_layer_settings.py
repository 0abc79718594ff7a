"""A new layer has PyTorch's `repr`, attributes, state-dict keys and, for a seed, its weights."""

import copy
import pickle

import pytest

import teachgrad
from tests.core.operators.cases import each
from tests.oracle import agree, assert_same, namespace, plain, pytorch

LAYERS = [
    *each(
        "1d 2d 3d",
        "Conv@@(2, 4, 3)",
        "Conv@@(2, 4, 2, 2, 1, 3, 2, False, 'reflect', dtype=torch.float64)",
        "Conv@@(2, 4, 3, padding='same')",
        "ConvTranspose@@(2, 4, 3)",
        "ConvTranspose@@(4, 2, 3, 2, 1, 1, 2, False, 2)",
        "MaxPool@@(3, 2, 1, ceil_mode=True)",
        "MaxUnpool@@(2)",
        "AvgPool@@(2)",
        "AdaptiveAvgPool@@(2)",
        "AdaptiveMaxPool@@(2)",
        "BatchNorm@@(3)",
        "BatchNorm@@(3, 0.1, None, False, False)",
        "InstanceNorm@@(3)",
        "InstanceNorm@@(3, affine=True, track_running_stats=True)",
        "ConstantPad@@(1, 2.5)",
        "ZeroPad@@(1)",
        "ReflectionPad@@(1)",
        "ReplicationPad@@(1)",
        "CircularPad@@(1)",
    ),
    "LayerNorm(3)",
    "LayerNorm([2, 3], elementwise_affine=False)",
    "RMSNorm(3)",
    "GroupNorm(2, 4)",
    "LocalResponseNorm(2)",
    "Upsample(scale_factor=2)",
    "Upsample((2, 3), mode='bilinear', align_corners=True)",
    "UpsamplingNearest2d(scale_factor=(2, 3))",
    "PixelShuffle(2)",
    "PixelUnshuffle(2)",
    "Unfold(2, stride=2)",
    "Fold((4, 4), 2)",
    *each(
        "RNN GRU LSTM",
        "@@(2, 3)",
        "@@(2, 3, 2, bias=False, batch_first=True, dropout=0.25, bidirectional=True)",
        "@@(input_size=2, hidden_size=3, dtype=torch.float64)",
        "@@Cell(2, 3)",
        "@@Cell(2, 3, False)",
    ),
    "RNN(2, 3, 1, 'relu', False)",
    "RNNCell(2, 3, nonlinearity='relu')",
    "LSTM(2, 3, 2, proj_size=2)",
    "MultiheadAttention(4, 2)",
    "MultiheadAttention(4, 2, 0.1, False, True, True, 3, 5, True)",
    "TransformerEncoderLayer(4, 2, 8)",
    "TransformerEncoderLayer(4, 2, 8, activation=nn.Tanh(), bias=False)",
    "TransformerDecoderLayer(4, 2, 8, 0.0)",
    "TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 8, batch_first=True), 3)",
    "Transformer(4, 2, 2, 2, 8)",
]


def build(engine, source):
    engine.manual_seed(0)
    return eval(f"nn.{source}", namespace(engine))


@pytest.mark.pytorch
@pytest.mark.parametrize("source", LAYERS)
def test_a_new_layer_is_pytorchs(source):
    def program(torch):
        layer = build(torch, source)
        return repr(layer), dict(layer.state_dict()), torch.rand(1)

    agree(program)


@pytest.mark.pytorch
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("source", LAYERS)
def test_settings_are_attributes(source):
    ours, theirs = build(teachgrad, source), build(pytorch(), source)
    unused = {"name", "activation", "activation_relu_or_gelu"}
    for name, value in vars(theirs).items():
        if not name.startswith("_") and name not in unused:
            assert getattr(ours, name) == value, name


@pytest.mark.parametrize("source", LAYERS)
def test_a_layer_survives_copying(source):
    layer = build(teachgrad, source)
    for twin in copy.deepcopy(layer), pickle.loads(pickle.dumps(layer)):
        assert repr(twin) == repr(layer)
        assert_same(plain(twin.state_dict()), plain(layer.state_dict()))
