"""Subclasses of Tensor propagate, and `__torch_function__` is obeyed, as in PyTorch."""

import pickle
import subprocess
import sys

import pytest

import teachgrad
from tests.oracle import agree, graph_of

pytestmark = pytest.mark.pytorch


def logging_class(torch, calls, base=None):
    class Logged(base or torch.Tensor):
        @classmethod
        def __torch_function__(cls, func, types, args=(), kwargs=None):
            if func.__name__ != "__get__":
                calls.append(func.__name__)
            with torch._C.DisableTorchFunctionSubclass():
                return func(*args, **(kwargs or {}))

    return Logged


def test_results_keep_the_class():
    def program(torch):
        class Mine(torch.Tensor):
            pass

        class Child(Mine):
            pass

        x, plain = torch.ones(2, 2).as_subclass(Mine), torch.ones(2, 2)
        results = [x + 1, 1 - x, plain @ x, plain.add(x), x.T, x.data, x[0], torch.cat([plain, x])]
        results += [x.max(0).values, x.sort()[1], torch.nn.Linear(2, 1)(x), x.shape, x.sum().item()]
        results += [x * plain.as_subclass(Child), torch.linalg.norm(x), torch.add(plain, other=x)]
        results += [torch.zeros_like(x), torch.nn.Parameter(plain) * 2, x == None]  # noqa: E711
        hooked = torch.nn.Identity()
        hooked.register_full_backward_hook(lambda *args: None)
        results += [hooked(x.clone().requires_grad_())]
        return [type(each).__name__ for each in results], repr(x)

    agree(program)


def test_a_subclass_has_a_graph_and_gradients():
    def program(torch):
        class Mine(torch.Tensor):
            pass

        w = torch.ones(2, requires_grad=True)
        loss = (w.as_subclass(Mine) * 3).exp().sum()
        loss.backward()
        return graph_of(loss), w.grad, type(w.grad).__name__

    agree(program)


def test_each_public_call_is_reported_once():
    def program(torch):
        x = torch.ones(2, 2, requires_grad=True).as_subclass(logging_class(torch, calls := []))
        results = [x + 1, 2 * x, x / 2, -x, x[0], x < 1, x.relu(), torch.sum(x), torch.ones(2) @ x]
        results += [
            torch.nn.Linear(2, 1)(x),
            torch.nn.functional.softmax(x, 0),
            torch.stack([x, x]),
        ]
        (x * x).sum().backward()  # its formulas use `x`, and are not the user's calls
        return calls, results

    agree(program)


def test_the_function_is_the_public_one():
    def program(torch):
        doubled = {torch.sum, torch.Tensor.mean}  # taken before any subclass need exist

        class Doubling(torch.Tensor):
            @classmethod
            def __torch_function__(cls, func, types, args=(), kwargs=None):
                out = super().__torch_function__(func, types, args, kwargs or {})
                return out * 2 if func in doubled or func is torch.Tensor.prod else out

        x = torch.ones(2).as_subclass(Doubling)
        return [each.item() for each in (torch.sum(x), x.sum(), x.mean(), torch.mean(x), x.prod())]

    agree(program)


def test_parameters():
    def program(torch):
        nn, calls = torch.nn, []

        class Mine(torch.Tensor):
            pass

        layer = nn.Linear(2, 1)
        layer.weight = logging_class(torch, calls, nn.Parameter)(layer.weight.detach())
        layer.bias = nn.Parameter(torch.zeros(1).as_subclass(Mine))
        calls.clear()
        layer(torch.ones(2)).backward()
        seen = calls.copy()
        kinds = type(layer.bias).__name__, isinstance(layer.bias, nn.Parameter)
        return seen, kinds, [each.grad.tolist() for each in layer.parameters()]

    agree(program)


def test_an_object_that_is_no_tensor():
    def program(torch):
        class Scaled:
            @classmethod
            def __torch_function__(cls, func, types, args=(), kwargs=None):
                if func is torch.exp:
                    return NotImplemented
                return func.__name__, len(args), sorted(kwargs or {})

        with pytest.raises(TypeError, match="__torch_function__"):
            torch.exp(Scaled())
        x = torch.ones(1)
        return torch.mean(Scaled(), dim=0), torch.cat([x, Scaled()]), x + Scaled(), x * Scaled()

    agree(program)


def test_torch_dispatch_is_refused():
    with pytest.raises(NotImplementedError, match="__torch_dispatch__"):
        type("Dispatching", (teachgrad.Tensor,), {"__torch_dispatch__": None})


def test_methods_still_pickle():
    type("Mine", (teachgrad.Tensor,), {})
    assert pickle.loads(pickle.dumps(teachgrad.Tensor.tanh)) == teachgrad.Tensor.tanh


def test_a_program_with_no_subclass_has_plain_methods():
    code = "import teachgrad as t; t.nn.LazyLinear(1); print(type(t.Tensor.add).__name__)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "function\n"
