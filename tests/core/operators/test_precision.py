"""Long sums in float32 and float16 are about as near to the exact result as PyTorch's are.

The inputs are all of one sign, since errors then pile up and do not cancel.
"""

import functools
import zlib

import numpy as np
import pytest

import teachgrad
from tests.core.operators.cases import each
from tests.oracle import namespace, pytorch

pytestmark = pytest.mark.pytorch

LONG = 60_000  # float16 ends at 65,504

CASES = [
    *each(
        "sum mean nansum nanmean var std logsumexp",
        "x(N, 2).@@(0)",
        "x(2, N).@@(1)",
        "x(N // 100, 10, 10, 3).@@((0, 1, 2))",
        "x(N // 3, 2, 3).@@((0, 2))",
        "x(N // 2, 3)[:, :2].@@((0, 1))",
        "x(N, 2).t().@@(1)",
    ),
    *each("sum mean std", "same(N, 2).@@(0)", "same(N).@@()", "x(2).expand(N, 2).@@(0)"),
    *each("softmax log_softmax cumsum logcumsumexp", "x(N, 2).@@(0)", "x(2, N).@@(1)"),
    *each("1 2 3", "x(N, 2).norm(@@, 0)", "torch.dist(x(N), x(N) * 0.5, @@)"),
    *each("prod cumprod", "(1 + x(N, 2) / N).@@(0)"),
    *each("0 1", "same(100, 2000).sum(@@)", "same(1000, 300).sum(@@)"),
    "x(N, 2) + x(2)",
    "x(N, 2) * x(1, 2)",
    "x(2).repeat(N)",
    "x(1).expand(N).as_strided((300, 300), (0, 0)).trace()",
    *each("mse_loss l1_loss huber_loss smooth_l1_loss", "F.@@(x(N, 2), x(N, 2) * 0.5)"),
    *each("binary_cross_entropy binary_cross_entropy_with_logits", "F.@@(x(N), x(N).detach())"),
    "F.cross_entropy(x(N, 2), labels(N))",
    "F.cross_entropy(x(N, 2), labels(N), x(2).detach(), label_smoothing=0.1)",
    "F.cosine_similarity(x(N, 2), x(N, 2), 0)",
    "F.batch_norm(x(N, 2), None, None, x(2), x(2), True)",
    "F.batch_norm(x(N // 4, 2, 4), None, None, x(2), x(2), True)",
    "F.layer_norm(x(2, N), (N,), x(N), x(N))",
    "F.layer_norm(x(N // 4, 8), (8,), x(8), x(8))",
    "F.group_norm(x(2, 2, N // 2), 1, x(2), x(2))",
    "F.rms_norm(x(N // 4, 8), (8,), x(8))",
    "F.adaptive_avg_pool2d(x(1, 2, 240, 250), 1)",
    "F.avg_pool2d(x(1, 2, 240, 250), 120)",
    "F.linear(x(N, 2), x(2, 2), x(2))",
    "F.conv1d(x(N // 2, 1, 3), x(2, 1, 2), x(2))",
    "F.conv2d(x(1, 1, 240, 250), x(2, 1, 3, 3), x(2))",
    "F.conv_transpose1d(x(N // 4, 1, 2), x(1, 2, 2), x(2))",
    "x(2, N) @ x(N, 2)",
    "x(N, 2).t() @ x(N)",
    "x(N) @ x(N)",
    "F.embedding(labels(N), x(2, 2))",
    "x(2, 2)[labels(N)]",
    "x(2, 2).index_add(0, labels(N), x(N, 2))",
    "x(2).scatter_add(0, labels(N), x(N))",
    "F.scaled_dot_product_attention(x(1, 1, 2, 2), x(1, 1, N, 2), x(1, 1, N, 2))",
]


def outcome(engine, source, rounded_to, dtype):
    """The value and the gradients, computed in `dtype` from numbers that `rounded_to` can hold."""
    rng, leaves = np.random.default_rng(zlib.crc32(source.encode())), []

    def tensor(values):
        return engine.tensor(np.asarray(values).astype(rounded_to).astype(dtype))

    def leaf(values):
        leaves.append(tensor(values).requires_grad_())
        return leaves[-1]

    names = {
        "N": LONG,
        "x": lambda *shape: leaf(rng.uniform(0.5, 0.95, shape)),
        "same": lambda *shape: leaf(np.full(shape, 0.9)),
        "labels": lambda count: engine.tensor(rng.integers(2, size=count)),
    }
    value = eval(source, namespace(engine) | names)
    value.backward(tensor(rng.uniform(0.5, 1, tuple(value.shape))))
    return [value.detach().numpy()] + [x.grad.numpy() for x in leaves if x.grad is not None]


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("source", CASES)
def test_as_accurate_as_pytorch(source, dtype):
    run = functools.partial(outcome, source=source, rounded_to=dtype)
    exact, theirs = run(pytorch(), dtype="float64"), run(pytorch(), dtype=dtype)
    ours = run(teachgrad, dtype=dtype)
    for position, (our, their, right) in enumerate(zip(ours, theirs, exact, strict=True)):
        assert our.dtype == their.dtype
        if not np.isfinite(their).all():
            continue
        rounding = np.spacing(np.abs(right).max().astype(dtype))
        allowed = 4 * np.abs(their - right).max() + 4 * float(rounding)
        assert np.abs(our - right).max() <= allowed, f"result {position}"
