"""Convolution, pooling and normalisation in use: training, memory layout, what nodes keep."""

import pytest

from tests.oracle import agree, namespace, pytorch

pytestmark = pytest.mark.pytorch


def test_a_convolutional_network_trains_like_pytorchs():
    def program(torch):
        nn = torch.nn
        model = nn.Sequential(
            nn.Conv2d(1, 4, 3, padding=1),
            nn.BatchNorm2d(4),
            nn.ReLU(inplace=True),
            nn.MaxPool2d(2),
            nn.Dropout2d(0.2),
            nn.ConvTranspose2d(4, 4, 2, 2),
            nn.GroupNorm(2, 4),
            nn.Upsample(scale_factor=1.5, mode="bilinear"),
            nn.AdaptiveAvgPool2d(2),
            nn.Flatten(),
            nn.Linear(16, 3),
        )
        optimizer = torch.optim.SGD(model.parameters(), 0.1, momentum=0.9)
        images, labels = torch.randn(6, 1, 8, 8), torch.randint(3, (6,))
        for _ in range(5):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images), labels).backward()
            optimizer.step()
        return dict(model.state_dict()), model.eval()(images)

    agree(program, 1e-3)


IMAGE_LAYERS = [
    "nn.Conv2d(4, 2, 3)",
    "nn.ConvTranspose2d(4, 2, 3)",
    "nn.MaxPool2d(2)",
    "nn.AvgPool2d(2)",
    "nn.AdaptiveAvgPool2d(2)",
    "nn.AdaptiveMaxPool2d(2)",
    "nn.BatchNorm2d(4)",
    "nn.BatchNorm2d(4).eval()",
    "nn.InstanceNorm2d(4)",
    "nn.GroupNorm(2, 4)",
    "nn.LayerNorm(6)",
    "nn.RMSNorm(6)",
    "nn.Upsample(scale_factor=2)",
    "nn.Upsample(scale_factor=2, mode='bilinear')",
    "nn.ZeroPad2d(1)",
    "nn.ReflectionPad2d(1)",
    "nn.PixelShuffle(2)",
    "nn.PixelUnshuffle(2)",
    "nn.Unfold(2)",
]


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 3, 1, 2), (0, 1, 3, 2)], ids=str)
@pytest.mark.parametrize("source", IMAGE_LAYERS)
def test_the_output_is_laid_out_as_in_pytorch(source, order):
    def program(torch):
        shape = [(2, 4, 4, 6)[order.index(dim)] for dim in range(4)]
        images = torch.randn(shape, requires_grad=True)
        output = eval(source, namespace(torch))(images.permute(order))
        output.backward(torch.randn(output.shape))
        return output, output.stride(), images.grad

    agree(program, 1e-3)


@pytest.mark.parametrize(
    "source",
    [
        "nn.Conv2d(4, 2, 3, padding=1)",
        "nn.ConvTranspose2d(4, 2, 3, bias=False)",
        "nn.MaxPool2d((2, 2), (2, 1), (0, 0), (1, 1))",
        "nn.AdaptiveAvgPool2d(2)",
        "nn.BatchNorm2d(4)",
        "nn.LayerNorm(6)",
    ],
)
def test_a_node_shows_what_pytorchs_shows(source):
    def program(torch):
        node = eval(source, namespace(torch))(torch.randn(2, 4, 4, 6, requires_grad=True)).grad_fn
        return {name: getattr(node, name) for name in names}

    torch = pytorch()
    theirs = eval(source, namespace(torch))(torch.ones(2, 4, 4, 6, requires_grad=True)).grad_fn
    names = [name for name in dir(theirs) if name.startswith("_saved_")]
    agree(program)


def test_a_weight_in_channels_last_decides_the_layout_too():
    def program(torch):
        layer = torch.nn.Conv2d(3, 4, 2)
        layer.weight.data = layer.weight.data.contiguous(memory_format=torch.channels_last)
        output = layer(torch.randn(2, 3, 4, 4))
        return output, output.stride()

    agree(program)


def test_batch_norm_can_run_twice_before_backward():
    def program(torch):
        layer, input = torch.nn.BatchNorm1d(3, momentum=None), torch.randn(4, 3, requires_grad=True)
        (layer(input) * layer(input.exp())).sum().backward()
        return input.grad, dict(layer.state_dict()), layer.running_mean._version

    agree(program, 1e-3)


def test_batch_norm_loads_weights_that_lack_the_count():
    def program(torch):
        layer = torch.nn.BatchNorm1d(2)
        old = {name: torch.rand(2) for name in ("weight", "bias", "running_mean", "running_var")}
        return repr(layer.load_state_dict(old)), dict(layer.state_dict())

    agree(program)


def test_a_gradient_penalty_reaches_the_filters():
    def program(torch):
        nn = torch.nn
        critic = nn.Sequential(
            nn.Conv2d(2, 3, 3, 2, 1), nn.InstanceNorm2d(3, affine=True), nn.Tanh(), nn.AvgPool2d(2)
        ).double()
        images = torch.randn(2, 2, 8, 8, dtype=torch.float64, requires_grad=True)
        (slope,) = torch.autograd.grad(critic(images).sum(), images, create_graph=True)
        (slope**2).sum().backward()
        return [parameter.grad for parameter in critic.parameters()]

    agree(program)
