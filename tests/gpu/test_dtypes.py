"""Autocast, bfloat16 and complex numbers on a GPU."""

import warnings

import pytest

import teachgrad
from teachgrad import nn
from teachgrad.nn import functional
from tests.core.operators.cases import evaluate, gradients, tracked_in, weights_for
from tests.core.operators.test_other_dtypes import CASES, BFloat16, Complex, marked
from tests.gpu.test_operations import ABOUT_THE_HOST, CPU, MAKES_TENSORS, On
from tests.oracle import assert_same, plain

pytestmark = pytest.mark.gpu

PORTABLE = [
    case
    for case in CASES
    if not ABOUT_THE_HOST.search(case.source) and not MAKES_TENSORS.search(case.source)
]


def observe(case, kind, device):
    engine = On(device)
    value, leaves = evaluate(engine, case, kind=kind)
    outputs = tracked_in(value)
    return plain([value, gradients(engine, outputs, leaves, weights_for(engine, outputs, 1))])


@pytest.mark.parametrize("kind", [Complex, BFloat16])
@pytest.mark.parametrize("case", marked(PORTABLE), ids=str)
def test_agrees_with_the_cpu(case, kind, cuda):
    warnings.simplefilter("ignore")
    try:
        expected = observe(case, kind, CPU)
    except (RuntimeError, TypeError, ValueError, AssertionError) as refusal:
        with pytest.raises(type(refusal)):
            observe(case, kind, cuda)
    else:
        assert_same(observe(case, kind, cuda), expected)


def test_the_policy_is_that_for_a_gpu(cuda):
    full = teachgrad.rand(3, 3, device=cuda)
    half, on_host = full.half(), full.cpu()
    with teachgrad.autocast("cuda"):
        lowered = [full @ full, full.mv(full[0]), half.relu(), half.addcmul(half, half)]
        widened = [half.exp(), half.softmax(1), half.sum(), half.norm(), half**2, on_host @ on_host]
        widened += [functional.layer_norm(half, (3,)), half[0].dot(full[0]), half.cumsum(0)]
        assert full.long().sum().dtype is teachgrad.int64
        with pytest.raises(RuntimeError, match="unsafe to autocast"):
            functional.binary_cross_entropy(full, full)
    assert {each.dtype for each in lowered} == {teachgrad.float16}
    assert {each.dtype for each in widened} == {teachgrad.float32}


@pytest.mark.parametrize("lower", [teachgrad.float16, teachgrad.bfloat16])
def test_training_under_autocast(lower, cuda):
    teachgrad.manual_seed(0)
    model = nn.Sequential(nn.Conv1d(1, 2, 3), nn.LayerNorm(4), nn.Flatten(), nn.Linear(8, 3)).to(
        cuda
    )
    x, labels = teachgrad.randn(8, 1, 6, device=cuda), teachgrad.randint(3, (8,), device=cuda)
    optimizer, scaler = teachgrad.optim.Adam(model.parameters(), 0.05), teachgrad.GradScaler()
    losses = []
    with teachgrad.record():
        for _ in range(20):
            optimizer.zero_grad()
            with teachgrad.autocast("cuda", lower):
                scores = model(x)
                loss = functional.cross_entropy(scores, labels)
            scaler.scale(loss).backward()
            scaler.step(optimizer)
            scaler.update()
            losses.append(loss.item())
    assert (scores.dtype, loss.dtype) == (lower, teachgrad.float32)
    assert losses[-1] < losses[0] / 2
