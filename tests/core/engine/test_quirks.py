"""Corners of PyTorch's behaviour that no rule's case shows. Each runs on both engines."""

from importlib import import_module

import pytest

from tests.oracle import agree

pytestmark = pytest.mark.pytorch
PROGRAMS = []


def program(function):
    PROGRAMS.append(function)
    return function


def outcome(action):
    try:
        return action()
    except (RuntimeError, TypeError, ValueError) as error:
        return type(error).__name__


def leaf(torch, *shape):
    return torch.rand(shape, requires_grad=True)


@program
def stack_and_cat_send_gradients_to_untracked_inputs_too(torch):
    seen, x = [], leaf(torch, 2)
    for join in torch.stack, torch.cat:
        joined = join([torch.ones(2), x * 2, x])
        joined.grad_fn.register_hook(lambda sent, given: seen.append(sent))
        joined.sum().backward()
    return seen


@program
def mark_dirty_drops_a_retained_gradient(torch):
    class Halve(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.mark_dirty(x)
            return x.mul_(0.5)

    y = leaf(torch, 2) + 1
    y.retain_grad()
    y.sum().backward()
    return [Halve.apply(y).grad]


@program
def a_view_whose_base_became_tracked_counts_as_a_leaf_until_it_is_used(torch):
    base = torch.zeros(3)
    kept, written, asked = base[:2], base[1:], base[:1]
    base.add_(leaf(torch, 3))
    kept.retain_grad()
    kept.sum().backward()
    return kept.grad, outcome(lambda: written.mul_(2)), asked.is_leaf


@program
def a_post_accumulate_result_reaches_later_hooks_before_it_raises(torch):
    seen, x = [], leaf(torch, 2)
    x.register_post_accumulate_grad_hook(lambda p: p.grad)
    x.register_post_accumulate_grad_hook(seen.append)
    return outcome(x.sum().backward), seen


@program
def a_write_refuses_an_input_that_partly_overlaps(torch):
    a, m = torch.arange(4.0), torch.arange(4.0).view(2, 2)
    writes = [
        lambda: a[1:].add_(a[:3]),
        lambda: a[1:].copy_(a[:3]),
        lambda: m.mul_(m.t()),
        lambda: a.add_(a),
        lambda: a[:2].add_(a[2:]),
        lambda: a[::2].add_(a[1::2]),
        lambda: m[0].copy_(m[1]),
    ]
    return [outcome(lambda write=write: write().clone()) for write in writes]


@program
def batched_gradients_give_a_jacobian(torch):
    x, unused = leaf(torch, 3), leaf(torch, 2)
    options = {"is_grads_batched": True, "allow_unused": True}
    rows = torch.autograd.grad((x * x).cumsum(0), [x, unused], torch.eye(3), **options)
    return rows, outcome(lambda: torch.autograd.grad(x * 2, x, torch.ones(3), **options))


@program
def out_is_filled_resized_and_refused(torch):
    a, out = torch.rand(2, 3), torch.empty(0)
    pair = torch.empty(0), torch.empty(0, dtype=torch.int64)
    return [
        torch.add(a, 1, out=out) is out,
        out.clone(),
        torch.sum(a, 0, out=out),
        tuple(torch.max(a, 1, out=pair)),
        torch.arange(3, out=torch.empty(0, dtype=torch.float64)),
        torch.gt(leaf(torch, 2), 0.5, out=torch.empty(0, dtype=torch.bool)),
        outcome(lambda: torch.exp(leaf(torch, 2), out=torch.empty(2))),
        outcome(lambda: torch.exp(a, out=torch.empty(2, 3, dtype=torch.int64))),
    ]


def checkpointed(torch, reentrant, build):
    tools = import_module(f"{torch.__name__}.utils.checkpoint")
    calls, x = [], leaf(torch, 4, 3)
    layers = [torch.nn.Linear(3, 3), torch.nn.Dropout(), torch.nn.Tanh(), torch.nn.Linear(3, 3)]
    for at, layer in enumerate(layers):
        layer.register_forward_pre_hook(lambda *_, at=at: calls.append(at))
    build(tools, torch.nn.Sequential(*layers), x, {"use_reentrant": reentrant}).sum().backward()
    return calls, x.grad, layers[0].weight.grad, torch.rand(1)


@program
def nested_checkpoints_rerun_as_often(torch):
    def nested(tools, model, x, how):
        def outer(x):
            return model[2:](tools.checkpoint(model[:2], x.sin(), **how))

        return tools.checkpoint(outer, x, **how)

    return [checkpointed(torch, reentrant, nested) for reentrant in (True, False)]


@program
def checkpoint_sequential_keeps_the_random_numbers(torch):
    def in_segments(tools, model, x, how):
        return tools.checkpoint_sequential(model, 2, x, **how)

    return [checkpointed(torch, reentrant, in_segments) for reentrant in (True, False)]


@program
def a_checkpoint_can_be_differentiated_twice_and_need_not_stop_early(torch):
    def penalty(tools, model, x, how):
        with tools.set_checkpoint_early_stop(False):
            y = tools.checkpoint(lambda x: model(x) + 1, x, **how)
        return torch.autograd.grad(y.sum(), x, create_graph=True)[0] ** 2

    return checkpointed(torch, False, penalty)


@program
def a_block_that_changes_is_refused(torch):
    def changing(blocks):
        def build(tools, model, x, how):
            return tools.checkpoint(lambda x: blocks.pop()(x), x, **how)

        return outcome(lambda: checkpointed(torch, False, build))

    return [
        changing([lambda x: x + 1, torch.sin]),
        changing([lambda x: x[:2].sin(), torch.sin]),
    ]


@program
def modules_convert_and_replace_their_parts(torch):
    model = torch.nn.Sequential(torch.nn.Conv2d(2, 2, 3), torch.nn.BatchNorm2d(2))
    model.to(memory_format=torch.channels_last).type(torch.float64)
    model.set_submodule("2", torch.nn.ReLU())
    refused = outcome(lambda: model.set_submodule("", torch.nn.ReLU()))
    return model[0].weight.stride(), model.state_dict(), repr(model), refused


@pytest.mark.parametrize("each", PROGRAMS, ids=lambda each: each.__name__)
def test_agrees_with_pytorch(each):
    agree(each)


def test_a_node_lists_only_what_it_saved():
    def program(torch):
        image = torch.ones(1, 1, 2, 2, requires_grad=True)
        node = torch.nn.functional.interpolate(image, scale_factor=2).grad_fn
        return "_saved_self" in dir(node), hasattr(node, "_saved_self")

    agree(program)
