"""Corners of custom Functions, nodes and passes. Each program runs on both engines."""

import warnings

import pytest

from tests.core.engine.programs import leaf, outcome, programs_in
from tests.oracle import agree, graph_of

pytestmark = pytest.mark.pytorch


def _function(torch, forward, **members):
    members = {"forward": forward, **members}
    methods = {name: staticmethod(each) for name, each in members.items() if callable(each)}
    return type("Mine", (torch.autograd.Function,), members | methods)


def _gradient(torch, function, *args, **kwargs):
    x = leaf(torch)
    return outcome(lambda: torch.autograd.grad(function.apply(x, *args, **kwargs).sum(), x))


def _triple(ctx, x):
    return x * 3


def vjp_is_another_name_for_backward(torch):
    only = _function(torch, _triple, vjp=lambda ctx, grad: grad * 5)
    both = _function(torch, _triple, vjp=_triple, backward=_triple)
    return _gradient(torch, only), _gradient(torch, both)


def keywords_get_a_position_but_defaults_do_not(torch):
    def forward(ctx, x, scale=2, shift=0):
        return x * scale + shift

    function = _function(torch, forward, backward=lambda ctx, grad: (grad, None))
    return _gradient(torch, function, scale=4), _gradient(torch, function, shift=1)


def a_gradient_must_be_a_tensor(torch):
    answers = [lambda ctx, grad: [grad], lambda ctx, grad: 1.0]
    return [_gradient(torch, _function(torch, _triple, backward=each)) for each in answers]


def what_forward_declares_is_checked(torch):
    def declaring(declare):
        def forward(ctx, x):
            result = x * 3
            declare(ctx, result)
            return result

        return _gradient(torch, _function(torch, forward, backward=_triple))

    return [
        declaring(lambda ctx, result: ctx.mark_dirty(result)),
        declaring(lambda ctx, result: ctx.mark_non_differentiable([result])),
        declaring(lambda ctx, result: ctx.set_materialize_grads(0)),
        declaring(lambda ctx, result: ctx.save_for_forward(result)),
        declaring(lambda ctx, result: vars(ctx).update(_saved=1, _dirty=True)),
    ]


def a_context_is_a_node_that_can_be_applied(torch):
    function = _function(torch, _triple, backward=_triple)
    node = function.apply(leaf(torch)).grad_fn
    is_context = isinstance(node, torch.autograd.function.BackwardCFunction)
    return node.apply(torch.ones(3)), is_context, node.requires_grad, outcome(function)[1]


def saved_tensors_are_freed_even_if_there_were_none(torch):
    result = _function(torch, _triple, backward=_triple).apply(leaf(torch))
    before = result.grad_fn.saved_tensors
    result.sum().backward()
    return before, outcome(lambda: result.grad_fn.saved_tensors)


def a_function_may_free_early_or_take_a_list(torch):
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * x

    def reading(times):
        def backward(ctx, grad):
            return grad * sum(ctx.saved_tensors[0] for _ in range(times))

        return _function(torch, forward, backward=backward, clear_saved_tensors_on_access=True)

    boxed = _function(torch, forward, backward=lambda ctx, got: got.pop(), boxed_grads_call=True)
    return [_gradient(torch, each) for each in (reading(1), reading(2), boxed)]


def once_differentiable_leaves_a_node_with_edges(torch):
    backward = torch.autograd.function.once_differentiable(lambda ctx, grad: (grad, None))
    x = leaf(torch)
    result = _function(torch, lambda ctx, x, k: x * k, backward=backward).apply(x, 2)
    return graph_of(torch.autograd.grad(result, x, leaf(torch), create_graph=True)[0])


def nodes_show_what_they_saved_and_nothing_else(torch):
    x = leaf(torch)
    summed, sine = x.sum().grad_fn, x.sin().grad_fn
    return [
        [name for name in dir(sine) if name.startswith("_saved")],
        repr(summed._saved_self_sym_sizes),
        sine._raw_saved_self.data is x,
        [outcome(call) for call in (sine, lambda: sine(1), torch.autograd.SavedTensor)],
    ]


def a_saved_tensor_must_not_be_detached_in_place(torch):
    hidden = leaf(torch) + 1
    loss = hidden.cos().sum()
    hidden.detach_()
    return outcome(loss.backward)


def old_arguments_of_a_pass_warn(torch):
    x, ones, autograd = leaf(torch), torch.ones(3), torch.autograd
    return [
        outcome(lambda: autograd.grad(x.sum(), x, only_inputs=False)),
        outcome(lambda: autograd.backward(x * 2, grad_variables=ones)),
        outcome(lambda: autograd.backward(x * 2, ones, grad_variables=ones)),
        outcome(lambda: autograd.grad(x.sum(), [x, "x"])),
        outcome(lambda: autograd.grad(x * 2, x, [ones, ones])),
        outcome(lambda: autograd.Variable(ones, volatile=True)),
        outcome(lambda: autograd.gradcheck(torch.sin, x.double(), check_backward_ad=False)),
        x.grad,
    ]


def a_leaf_with_gaps_gets_a_contiguous_gradient(torch):
    leaves = torch.rand(4, 6)[::2, ::2].t(), torch.rand(2, 3).t()
    for each in leaves:
        each.requires_grad_().sum().backward()
    return [each.grad.stride() for each in leaves]


def inference_mode_records_nothing_even_under_enable_grad(torch):
    x = leaf(torch)
    with torch.inference_mode(), torch.enable_grad():
        return graph_of(x * 2), graph_of(x[:1]), x.data.is_inference()


def inference_tensors_alone_make_no_graph_and_no_view(torch):
    with torch.inference_mode():
        made = leaf(torch)
    torch.autograd.graph.increment_version(made)
    results = made * made, made.exp(), made + 1, made + torch.ones(3), made.view(3)
    return results, results[-1]._is_view(), made.data.is_inference()


def anomaly_mode_follows_a_second_derivative_back_to_forward(torch):
    x = torch.zeros(1, requires_grad=True)
    with torch.autograd.set_detect_anomaly(True), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = x**1.5
        (slope,) = torch.autograd.grad(result, x, create_graph=True)
        with pytest.raises(RuntimeError, match="returned nan values"):
            (slope * 0).backward()
    induced = any("Previous calculation was induced by PowB" in str(w.message) for w in caught)
    return slope.grad_fn.metadata["parent_"] is result.grad_fn, induced


def comparing_in_place_stops_the_gradient(torch):
    x, y = leaf(torch), leaf(torch, 1)
    first, second = (x * 1).ge_(0.5), (x * 1).lt_(y)
    (first + second).sum().backward()
    return graph_of(first), graph_of(second), x.grad, y.grad, outcome(lambda: x.eq_(1))


def out_counts_as_one_write(torch):
    x, outs = torch.rand(2, 2), [torch.empty(0) for _ in range(4)]
    torch.add(x, 1, out=outs[0])
    torch.linalg.vector_norm(x, dim=1, out=outs[1])
    torch.diagonal_copy(x, out=outs[2])
    torch.view_copy(x, (4,), out=outs[3])
    return outs, outs[0]._version


def old_optimizers_give_the_factor_first(torch):
    p, grad = torch.ones(3), torch.rand(3)
    p.add_(-0.1, grad).sub_(2, grad).addcmul_(0.5, grad, grad).addcdiv_(3, grad, p.add(0, grad))
    return p, outcome(lambda: p.add_(2, grad, alpha=2))[0]


def a_singular_matrix_has_no_inverse(torch):
    with pytest.raises(torch.linalg.LinAlgError, match="singular"):
        torch.ones(2, 2).inverse()
    return torch.ones(2, 2).det()


def a_forbidden_write_to_a_view_is_explained_in_pytorchs_words(torch):
    x, starts = leaf(torch) * 1, []
    with torch.no_grad():
        untracked = x[:1]
    for view in untracked, x.split(1)[1]:
        with pytest.raises(RuntimeError) as raised:
            view.add_(1)
        starts.append(str(raised.value).partition(" inplace")[0])
    return starts


def a_multi_grad_handle_is_a_removable_handle(torch):
    seen, x = [], leaf(torch)
    with torch.autograd.graph.register_multi_grad_hook([x], seen.append) as handle:
        x.sum().backward()
    x.sum().backward()
    return isinstance(handle, torch.utils.hooks.RemovableHandle), seen


@pytest.mark.parametrize("each", programs_in(globals()), ids=lambda each: each.__name__)
def test_agrees_with_pytorch(each):
    agree(each)
