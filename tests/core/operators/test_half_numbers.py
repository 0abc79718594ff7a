"""A Python number meets a float16 tensor at PyTorch's precision, in every operation that takes one.

float16 holds neither 1e5 nor 1e-8, so rounding such a number first gives infinity or zero.
"""

import numpy as np
import pytest

import teachgrad
from tests.core.operators.cases import each
from tests.oracle import namespace, pytorch

pytestmark = [pytest.mark.pytorch, pytest.mark.filterwarnings("ignore")]

# `x` and `y` are 2 by 2 and are tracked. `n` is the number.
CASES = [
    *each("add sub rsub", "torch.@@(x, y, alpha=n)", "torch.@@(x, n)"),
    *each("remainder fmod floor_divide copysign xlogy", "torch.@@(x, n)"),
    "x.abs() ** n",
    *each("floor trunc", "x.div(n, rounding_mode='@@')"),
    *each("addcmul addcdiv", "x.@@(x, y, value=n)"),
    *each("alpha beta", "x.addmm(x, y, @@=n)", "x[0].addmv(x, y[0], @@=n)"),
    *each("alpha beta", "x[None].baddbmm(x[None], y[None], @@=n)"),
    *each("leaky_relu elu celu softplus hardshrink softshrink", "F.@@(x, n)"),
    *each("clamp_min clamp_max", "x.@@(n)"),
    "n / x",
    "n ** x",
    "x.lerp(y, n)",
    "x.index_add(0, torch.tensor([1, 0]), y, alpha=n)",
    "x.masked_fill(x > 0, n)",
    "torch.where(x > 0, x, n)",
    "x.abs().logit(min(n, 0.4))",
    "x.var(correction=n)",
    "F.hardtanh(x, -n, n)",
    "F.threshold(x, n, 1)",
    "F.threshold(x, 0, n)",
    "F.pad(x, (1, 1), value=n)",
    "F.normalize(x, eps=n)",
    "F.cosine_similarity(x, y, eps=n)",
    "F.pairwise_distance(x, y, eps=n)",
    "F.huber_loss(x, y, delta=n)",
    "F.smooth_l1_loss(x, y, beta=n)",
    "F.layer_norm(x, (2,), eps=n)",
    "F.rms_norm(x, (2,), eps=n)",
    "F.group_norm(x, 1, eps=n)",
    "F.batch_norm(x, None, None, training=True, eps=n)",
    "F.batch_norm(x, y[0].detach(), y[1].detach().abs(), eps=n)",
    "F.scaled_dot_product_attention(x[None, None], y[None, None], y[None, None], scale=n)",
    *each("SGD Adam AdamW RMSprop Adagrad", "stepped(optim.@@, x, y, lr=n)"),
    *each("SGD AdamW", "stepped(optim.@@, x, y, lr=0.1, weight_decay=n)"),
    "stepped(optim.SGD, x, y, lr=0.1, momentum=n)",
]


def stepped(optimizer, x, y, **settings):
    weight = x.detach().clone().requires_grad_()
    optimizer = optimizer([weight], **settings)
    for _ in range(2):
        weight.grad = y.detach().clone()
        optimizer.step()
    return weight.detach()


def outcome(engine, source, size, number):
    """The value and the gradients, or None if the number is refused."""
    x = (engine.tensor([[1.0, -2.0], [3.0, 0.5]]) * size).half().requires_grad_()
    y = (engine.tensor([[0.7, 1.5], [-1.1, 2.5]]) * size).half().requires_grad_()
    try:
        value = eval(source, namespace(engine) | {"x": x, "y": y, "n": number, "stepped": stepped})
        if value.requires_grad and "floor_divide" not in source:
            value.backward(engine.full_like(value, size))
    except RuntimeError:
        return None
    return [each.detach().numpy() for each in (value, x.grad, y.grad) if each is not None]


@pytest.mark.parametrize(("size", "number"), [(1e-2, 1e5), (100.0, 1e-8), (1.0, 0.3)])
@pytest.mark.parametrize("source", CASES)
def test_agrees(source, size, number):
    theirs, ours = (outcome(engine, source, size, number) for engine in (pytorch(), teachgrad))
    if theirs is None:  # then a right answer is as good as a refusal
        assert ours is None or not np.isnan(ours[0]).any()
        return
    for position, (our, their) in enumerate(zip(ours, theirs, strict=True)):
        assert our.dtype == their.dtype
        known = np.isfinite(their)
        close = 4e-3 * np.abs(their[known].astype(float)).max(initial=0) + 2e-7
        np.testing.assert_allclose(our[known], their[known], 0, close, err_msg=f"result {position}")
