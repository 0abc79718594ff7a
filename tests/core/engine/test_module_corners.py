"""Corners of Module that subclasses meet. Each program runs on both engines."""

from importlib import import_module

import pytest

from tests.core.engine.programs import leaf, outcome, programs_in
from tests.oracle import agree

pytestmark = pytest.mark.pytorch


def a_further_base_class_is_initialised_on_request_and_sees_attributes(torch):
    class Logged:
        def __init__(self, title):
            self.title = title

        def __setattr__(self, name, value):
            object.__setattr__(self, name, value.upper() if name == "title" else value)

    class Both(torch.nn.Module, Logged):
        call_super_init = True

    return Both("net").title, outcome(lambda: torch.nn.Module("net"))


def only_a_leaf_can_be_a_parameter(torch):
    computed = torch.nn.Parameter(torch.ones(3), requires_grad=False).add_(leaf(torch))
    return outcome(lambda: torch.nn.Module().register_parameter("weight", computed))


def get_buffer_finds_buffers_only(torch):
    model = torch.nn.Sequential(torch.nn.BatchNorm1d(2))
    model[0].plain = torch.ones(1)
    model[0].register_buffer("unset", None)
    names = "running_var", "unset", "weight", "plain", "absent"
    return [outcome(lambda name=name: model.get_buffer(f"0.{name}")) for name in names]


def register_buffer_may_be_overridden_without_its_last_argument(torch):
    class Doubling(torch.nn.Module):
        def register_buffer(self, name, tensor):
            super().register_buffer(name, tensor * 2)

    module = Doubling()
    module.register_buffer("total", torch.ones(1))
    module.total = torch.ones(2)
    return module.state_dict()


def conversions_may_leave_the_children_out(torch):
    model = torch.nn.Linear(2, 2)
    model.child = torch.nn.Linear(2, 2)
    model._apply(torch.Tensor.double, recurse=False).share_memory().to_empty(device="cpu")
    return [(str(each.dtype), each.shape, each.requires_grad) for each in model.parameters()]


def gradients_that_are_views_of_one_buffer_can_be_zeroed(torch):
    layer, flat = torch.nn.Linear(2, 1), torch.ones(3)
    layer.weight.grad, layer.bias.grad = flat[:2].view(1, 2), flat[2:]
    layer.zero_grad(set_to_none=False)
    return flat


def loading_keeps_the_metadata_and_takes_one_element_for_a_number(torch):
    seen, module = [], torch.nn.Module()
    module.register_buffer("count", torch.tensor(0))
    module._register_load_state_dict_pre_hook(lambda state, *rest: seen.append(state._metadata))
    state = module.state_dict()
    state["count"] = torch.tensor([7])
    keys = module.load_state_dict(state)
    return module.count, dict(seen[0]), isinstance(keys, torch.nn.modules.module._IncompatibleKeys)


def a_trailing_newline_in_extra_repr_is_kept(torch):
    return repr(type("Noted", (torch.nn.Module,), {"extra_repr": lambda self: "note\n"})())


def the_parts_of_a_reentrant_checkpoint_can_be_borrowed(torch):
    tools = import_module(f"{torch.__name__}.utils.checkpoint")
    copies = tools.detach_variable((leaf(torch) * 2, torch.ones(1), "mode"))
    return copies, copies[0].is_leaf, outcome(lambda: tools.check_backward_validity(copies[1:]))


@pytest.mark.parametrize("each", programs_in(globals()), ids=lambda each: each.__name__)
def test_agrees_with_pytorch(each):
    agree(each)
