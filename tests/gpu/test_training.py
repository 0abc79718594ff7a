"""Training on a GPU: it matches the CPU, it stays on the device, and hooks fire as they do."""

import re

import pytest

import teachgrad as torch
from teachgrad import nn, optim
from teachgrad.nn import functional as F
from tests.oracle import assert_same, plain
from tests.scripts import CASES, label, output_of

pytestmark = pytest.mark.gpu


class Sequences(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(4, 8, batch_first=True)
        self.block = nn.TransformerEncoderLayer(8, 2, 16, 0.0, "gelu", batch_first=True)
        self.head = nn.Linear(8, 3)

    def forward(self, x):
        places = torch.arange(x.size(1), device=x.device)
        x = self.block(self.lstm(x)[0] + places[:, None] / 10)
        x = F.scaled_dot_product_attention(*[x[:, None]] * 3, is_causal=True)[:, 0]
        scores = (x @ x.mT).masked_fill(places > places[:, None], -torch.inf).clamp(max=5)
        scores[:, 0] = 0.0
        scores[scores > 4] = 4.0
        return self.head((scores.softmax(-1) @ x).mean(1))


def mlp():
    return nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 3))


def cnn():
    return nn.Sequential(
        nn.Conv2d(1, 2, 3, padding=1, bias=False, padding_mode="reflect"), nn.BatchNorm2d(2),
        nn.ReLU(inplace=True), nn.MaxPool2d(2), nn.Upsample(scale_factor=2, mode="bilinear"),
        nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(8, 3),
    )  # fmt: skip


SHAPES = {mlp: (5, 4), cnn: (5, 1, 6, 6), Sequences: (5, 3, 4)}
OPTIMIZERS = [
    kind
    for kind in vars(optim).values()
    if isinstance(kind, type) and kind not in (optim.Optimizer, optim.LBFGS)
]
SETUPS = [(mlp, kind) for kind in OPTIMIZERS] + [(cnn, optim.SGD), (Sequences, optim.SGD)]
each_setup = pytest.mark.parametrize(("build", "kind"), SETUPS, ids=lambda each: each.__name__)


def trainer(build, kind, device):
    """A model, and a function that trains it for one step."""
    torch.manual_seed(0)
    model = build().to(device)
    x, y = torch.randn(SHAPES[build], device=device), torch.randn(5, 3, device=device)
    optimizer = kind(model.parameters(), lr=0.01, weight_decay=0.1)

    def step():
        optimizer.zero_grad()
        loss = F.mse_loss(model(x), y)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        return loss

    return model, step


@each_setup
def test_a_short_run_matches_the_cpu(cuda, build, kind):
    def run(device):
        model, step = trainer(build, kind, device)
        return plain([[step() for _ in range(4)], dict(model.state_dict())])

    assert_same(run(cuda), run("cpu"), 1e-3)


@each_setup
def test_a_step_makes_no_transfer_and_no_synchronisation(traffic, build, kind):
    _, step = trainer(build, kind, "cuda:1")
    step()  # the first copies the tables that pooling and interpolation work from
    traffic.clear()
    loss = step()
    assert +traffic == {}
    assert loss.item() > 0 and +traffic == {"to host": 1, "synchronisation": 1}


def test_the_exceptions_are_one_copy_per_draw_and_one_wait_per_bounds_check(traffic):
    model = nn.Sequential(nn.Embedding(4, 4), nn.Dropout(), nn.Linear(4, 4)).cuda()
    tokens = torch.arange(4, device="cuda")
    traffic.clear()
    F.cross_entropy(model(tokens), tokens).backward()
    assert +traffic == {"to device": 1, "to host": 2, "synchronisation": 2}


def _without_devices(text):
    return re.sub(r",\s+device='cuda:\d+'", "", text).split()


@pytest.mark.parametrize("path", CASES, ids=label)
def test_a_case_prints_what_pytorch_prints_on_the_cpu(cuda, path):
    with cuda:
        printed = output_of(path)
    assert _without_devices(printed) == path.with_suffix(".out").read_text("utf-8").split()
