"""`gradcheck` and `gradgradcheck` reach PyTorch's verdict on right and wrong formulas."""

import pytest

import teachgrad
from teachgrad.autograd.gradcheck import GradcheckError
from tests.oracle import agree


def cube(torch, backward, materialize=True):
    class Cube(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            ctx.set_materialize_grads(materialize)
            return x**3

        @staticmethod
        def backward(ctx, grad):
            return backward(grad, *ctx.saved_tensors)

    return Cube.apply


def verdict(torch, checker, source, options):
    def leaf(*shape):
        return torch.randn(shape, dtype=torch.float64, requires_grad=True)

    function, inputs = eval(source, {"torch": torch, "cube": cube, "leaf": leaf})
    try:
        return getattr(torch.autograd, checker)(function, inputs, **options)
    except Exception as error:
        return type(error).__name__


@pytest.mark.pytorch
@pytest.mark.parametrize("checker", ["gradcheck", "gradgradcheck"])
@pytest.mark.parametrize("options", [{}, {"raise_exception": False}], ids=str)
@pytest.mark.parametrize(
    "source",
    [
        "torch.tanh, leaf(2, 2)",
        "torch.tanh, leaf()",
        "torch.tanh, leaf(0)",
        "torch.tanh, leaf(2, 3).t() * 2",
        "torch.mm, [leaf(2, 3), leaf(3, 1).detach()]",
        "lambda x, n, y: (x * n, y.exp(), x.detach() * 0), (leaf(2), 3, leaf(1))",
        "lambda x, unused: x * x, (leaf(2), leaf(2))",
        "lambda x: x * x.detach(), leaf(2)",
        "lambda x: (x.exp(), x.detach()), leaf(2)",
        "torch.exp, leaf(2).detach()",
        "torch.exp, leaf(1).expand(3)",
        "cube(torch, lambda g, x: 3 * x**2 * g), leaf(3)",
        "cube(torch, lambda g, x: 2 * x**2 * g), leaf(3)",
        "cube(torch, lambda g, x: 3 * x.detach()**2 * g), leaf(3)",
        "cube(torch, lambda g, x: 3 * x**2), leaf(1)",
        "cube(torch, lambda g, x: None), leaf(3)",
        "cube(torch, lambda g, x: g * torch.nan), leaf(3)",
        "cube(torch, lambda g, x: 3 * x**2 * g * (1 + 1e-9 * torch.rand_like(x))), leaf(3)",
        "cube(torch, lambda g, x: torch.mul(g, 3 * x**2), False), leaf(3)",
        "cube(torch, lambda g, x: None if g is None else 3 * x**2 * g, False), leaf(3)",
    ],
)
def test_same_verdict(checker, source, options):
    agree(lambda torch: verdict(torch, checker, source, options))


def test_a_mismatch_says_where_and_leaves_the_input_alone():
    x = teachgrad.tensor([1.0, 2.0], dtype=teachgrad.float64, requires_grad=True)
    with pytest.raises(GradcheckError, match="nudging gives 3 and backward gives 2"):
        teachgrad.autograd.gradcheck(cube(teachgrad, lambda g, x: 2 * x * g), x)
    assert (x.tolist(), x._version, x.grad) == ([1, 2], 0, None)


def test_a_cut_graph_is_noticed():
    x = teachgrad.ones(1, dtype=teachgrad.float64, requires_grad=True)
    with pytest.raises(GradcheckError, match="expected to be zero"):
        teachgrad.autograd.gradcheck(teachgrad.detach, x, fast_mode=True)


def test_single_precision_gets_a_warning():
    x = teachgrad.ones(1, requires_grad=True)
    with pytest.warns(UserWarning, match="not a double precision"):
        assert teachgrad.autograd.gradcheck(teachgrad.exp, x, eps=1e-2)


def test_forward_mode_is_refused():
    x = teachgrad.ones(1, dtype=teachgrad.float64, requires_grad=True)
    with pytest.raises(AssertionError, match="check_forward_ad"):
        teachgrad.autograd.gradcheck(teachgrad.exp, x, check_backward_ad=False)
