"""Random chains of views, keys and writes leave PyTorch's strides, graph and gradients."""

import random

import pytest

import teachgrad
from tests.oracle import assert_same, graph_of, plain, pytorch

pytestmark = [pytest.mark.pytorch, pytest.mark.filterwarnings("ignore")]


def random_factors(rng, count):
    """A shape that holds `count` elements, with some dimensions of size 1."""
    shape = []
    for _ in range(rng.randint(0, 3)):
        shape.append(rng.choice([size for size in range(1, count + 1) if count % size == 0]))
        count //= shape[-1]
    return rng.sample([*shape, count], len(shape) + 1)


def random_view(rng, shape):
    """The source of one view of `x`, which has this shape."""
    ndim = len(shape)
    forms = [
        f"x.unsqueeze({rng.randint(0, ndim)})", "x.squeeze()", "x[None]", "x.flatten()",
        f"x.reshape({random_factors(rng, shape.numel())})", "x.contiguous()",
        f"x.permute({rng.sample(range(ndim), ndim)})",
        f"x.expand({[rng.randint(1, 2), *(rng.randint(1, 2) if n == 1 else n for n in shape)]})",
    ]  # fmt: skip
    if ndim:
        dim = rng.randrange(ndim)
        at = rng.randrange(shape[dim])
        forms += [
            f"x.select({dim}, {at})", f"x[{':, ' * dim}{at}::{rng.randint(1, 3)}]",
            f"x.narrow({dim}, 0, {at + 1})", f"x.transpose({dim}, -1)", f"x.squeeze({dim})",
            f"x.unfold({dim}, {at + 1}, {at + 1})",
        ]  # fmt: skip
    if ndim > 1:
        forms.append("x.diagonal(0, {}, {})".format(*rng.sample(range(ndim), 2)))
    return rng.choice(forms)


def random_key(rng, shape):
    """The source of a key with integers, slices, lists and masks, which names no place twice."""
    parts = []
    for size in shape[: rng.randint(1, len(shape))]:
        positions = rng.sample(range(size), 2)
        mask = [position in positions for position in range(size)]
        choices = [":", ":", "1:", "::2", "-1", "None, :", positions, f"torch.tensor({mask})"]
        parts.append(str(rng.choice(choices)))
    return ", ".join(parts) + ","


def start(torch):
    leaf = torch.arange(24.0).reshape(2, 3, 4).requires_grad_()
    return leaf, leaf.clone()


def outcome(torch, leaf, result):
    """The result and the leaf's gradient, each with its graph."""
    weights = torch.arange(1.0, result.numel() + 1).reshape(result.shape).requires_grad_()
    (grad,) = torch.autograd.grad(result, leaf, weights, create_graph=True)
    return plain([result, graph_of(result), grad, graph_of(grad)])


def steps(tensor):
    """The strides that matter: that of a dimension of size 1 is never taken."""
    return [step for size, step in zip(tensor.shape, tensor.stride(), strict=True) if size > 1]


def follow(torch, views, write):
    leaf, base = start(torch)
    x, seen = base, []
    for source in views:
        x = eval(source, {"x": x})
        seen.append([source, steps(x), x.storage_offset(), x._base is base])
    if write and 0 not in steps(x):
        x.mul_(3)
        seen.append(outcome(torch, leaf, base))
    return [*seen, outcome(torch, leaf, x)]


@pytest.mark.parametrize("write", [False, True])
@pytest.mark.parametrize("first_seed", range(0, 300, 100))
def test_a_chain_of_views(first_seed, write):
    torch = pytorch()
    for seed in range(first_seed, first_seed + 100):
        rng, views, x = random.Random(seed), [], start(torch)[1]
        for _ in range(rng.randint(1, 6)):
            views.append(random_view(rng, x.shape))
            x = eval(views[-1], {"x": x})
        assert_same(follow(teachgrad, views, write), follow(torch, views, write))


def read_and_write(torch, order, key):
    leaf, base = start(torch)
    names = {"torch": torch, "x": base.permute(order)}
    read = eval(f"x[{key}]", names)
    seen = [key, read.is_contiguous(), read._is_view(), outcome(torch, leaf, read)]
    names["value"] = read * 2
    exec(f"x[{key}] = value", names)
    return [*seen, outcome(torch, leaf, base)]


@pytest.mark.parametrize("first_seed", range(0, 300, 100))
def test_a_mixed_key(first_seed):
    torch = pytorch()
    for seed in range(first_seed, first_seed + 100):
        rng = random.Random(seed)
        order = rng.sample(range(3), 3)
        key = random_key(rng, [(2, 3, 4)[dim] for dim in order])
        assert_same(read_and_write(teachgrad, order, key), read_and_write(torch, order, key))
