"""What becomes a leaf's `.grad`: its memory and its type."""

import pytest

from tests.core.operators.cases import evaluate, load_cases, tracked_in, weights_for
from tests.oracle import agree, pytorch

pytestmark = pytest.mark.pytorch


def test_a_hook_sees_that_the_gradient_was_taken_over():
    def program(torch):
        w, seen = torch.ones(2, requires_grad=True), []
        accumulator = (w * 1).grad_fn.next_functions[0][0]
        w.register_post_accumulate_grad_hook(lambda leaf: (leaf.grad.mul_(10), None)[1])
        accumulator.register_hook(lambda sent, arrived: seen.append(arrived[0].tolist()))
        (w * 3).sum().backward()
        return seen

    agree(program)


@pytest.mark.parametrize(
    "keep", ["grad", "grad.detach()", "grad[:]", "grad.data", "grad.clone()", "grad.numpy()"]
)
@pytest.mark.parametrize(
    "use", ["w * 3", "w + 3", "w.t() * 3", "w + w", "w.view(4) * 3", "w.sum()"]
)
def test_what_a_hook_keeps_changes_only_if_it_does_in_pytorch(keep, use):
    def program(torch):
        w, kept = torch.ones(2, 2, requires_grad=True), []
        w.register_hook(lambda grad: kept.append(eval(keep)))
        for _ in range(2):
            eval(use).sum().backward()
        return [each.tolist() for each in kept], w.grad, w.grad.stride()

    agree(program)


def test_a_pre_hook_may_keep_or_return_its_tuple():
    def program(torch, hook):
        w, kept = torch.ones(2, requires_grad=True), []
        node = torch.autograd.graph.get_gradient_edge(w).node
        node.register_prehook(lambda grads: hook(kept, grads))
        for _ in range(2):
            (w * 3).sum().backward()
        return kept

    agree(lambda torch: program(torch, list.append))
    agree(lambda torch: program(torch, lambda kept, g: kept.append(g[0].detach()) or (g[0],)))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_no_gradient_shares_memory_unless_it_does_in_pytorch():
    import teachgrad

    def shared(torch, case):
        value, leaves = evaluate(torch, case)
        outputs = tracked_in(value)
        seeds = weights_for(torch, outputs, 1)
        torch.autograd.backward(outputs, seeds)
        grads = [leaf.grad for leaf in leaves if leaf.grad is not None and leaf.numel()]
        held = [each.untyped_storage().data_ptr() for each in (*grads, *seeds, *leaves, *outputs)]
        return any(held.count(address) > 1 for address in held[: len(grads)])

    def shares_here_only(case):
        try:
            return shared(teachgrad, case) and not shared(pytorch(), case)
        except (RuntimeError, NotImplementedError):
            return False

    cases = [case for case in load_cases() if "!" not in case.marks]
    assert [str(case) for case in cases if shares_here_only(case)] == []


def test_grad_dtype():
    def program(torch):
        x, found = torch.ones(2, requires_grad=True), []
        graph = (x * 2).sum()  # made before the change
        for dtype in torch.float64, torch.float16, None:
            x.grad, x.grad_dtype = None, dtype
            (x * torch.ones(2).double()).sum().backward()
            found += [x.grad_dtype, x.grad, torch.autograd.grad(graph, x, retain_graph=True)]
        for wrong in (
            lambda: setattr(x, "grad_dtype", torch.float32),
            lambda: setattr(x, "grad_dtype", 3),
            lambda: (x * 1).grad_dtype,
        ):
            with pytest.raises(RuntimeError, match="grad_dtype"):
                wrong()
        return found

    agree(program)


def test_modes_that_a_backward_hook_switches_end_with_its_node():
    def program(torch):
        seen, x = [], torch.ones(1, requires_grad=True)
        hooks = torch.autograd.graph.saved_tensors_hooks(seen.append, lambda packed: packed)

        def switch(grad):
            hooks.__enter__()
            torch.set_grad_enabled(True)

        inner = x + 1
        outer = inner + 1
        outer.register_hook(switch)
        inner.register_hook(lambda grad: seen.append(torch.is_grad_enabled()))
        outer.backward()
        _ = x * x
        with pytest.raises(RuntimeError):
            inner.register_hook(lambda grad: hooks.__exit__())
            inner.backward()
        with hooks:  # left inside the pass, and so only for that node
            inner.backward()
            _ = x.exp()
        return len(seen), seen[0]

    agree(program)


@pytest.mark.parametrize("expression", ["x * n", "n * x", "x / n", "x + n", "x // n", "x.mul_(n)"])
@pytest.mark.parametrize("number", ["65536.0", "0.1", "torch.tensor(1e5)"])
def test_a_number_meets_half_precision_as_in_pytorch(expression, number):
    def program(torch):
        leaf = torch.tensor([1e-3, 1024, 0.3]).half().requires_grad_("//" not in expression)
        result = eval(expression, {"x": leaf.clone(), "n": eval(number)})
        if result.requires_grad:
            result.backward(torch.full((3,), 1e-3).half())
        return result, leaf.grad

    agree(program, 1e-6)
