"""`teachgrad.record(engine="torch")`, in the middle of a program."""

import gc
import importlib
import sys
import threading

import pytest

import teachgrad
from teachgrad.debugger.capture.session import Unavailable
from teachgrad.debugger.trace import events
from teachgrad.debugger.views import listing
from tests.oracle import pytorch

pytestmark = pytest.mark.pytorch


@pytest.fixture
def torch():
    outer = sys.gettrace()  # a coverage tool's
    sys.settrace(None)
    yield pytorch()
    sys.settrace(outer)


def record(**settings):
    return teachgrad.record(engine="torch", **settings)


def fired(trace):
    return [(each.kind, each.hook) for each in trace.firings if each.origin == "user"]


def mine(*args):
    return None


def test_hooks_from_before_are_seen_and_left_as_they_were(torch):
    model = torch.nn.Linear(2, 1)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    torch.optim.lr_scheduler.StepLR(optimizer, 1)  # which holds on to `step`
    x = torch.ones(2, requires_grad=True)
    hidden = x * 2
    hidden.retain_grad()
    handles = [
        model.register_forward_hook(mine),
        model.register_load_state_dict_pre_hook(mine),
        model.weight.register_hook(mine),
        hidden.grad_fn.register_hook(mine),
        optimizer.register_step_post_hook(mine),
        torch.nn.modules.module.register_module_forward_pre_hook(mine),
    ]
    torch.autograd.graph.register_multi_grad_hook([x], mine)
    before = [dict(handle.hooks_dict_ref()) for handle in handles]
    with handles[-1]:
        with record() as trace:
            model(hidden).sum().backward()
            optimizer.step()
            model.load_state_dict(model.state_dict())
        for handle, table in zip(handles, before, strict=True):
            after = handle.hooks_dict_ref()
            assert list(after) == list(table) and all(after[key] is table[key] for key in table)
    kinds = "forward_pre forward node_post multi_grad tensor step_post load_state_dict_pre"
    assert sorted(fired(trace)) == sorted((kind, "mine") for kind in kinds.split())
    assert "retain_grad (inferred)" in str(trace)


@pytest.mark.parametrize("watch_writes", [False, True])
def test_everything_is_put_back_even_after_an_error(torch, watch_writes):
    owners = [torch.Tensor, torch.nn.Module, torch.optim.Optimizer, torch.autograd.Variable]
    owners += [torch.autograd.Function, torch.utils.hooks.RemovableHandle, torch._C._autograd]
    owners += [torch.utils, torch.utils.hooks.BackwardHook, torch._C._autograd.SavedTensor]

    def state():
        modes = torch.overrides._get_current_function_mode_stack()
        found = {(each.__name__, name): v for each in owners for name, v in vars(each).items()}
        del found["RemovableHandle", "next_id"]
        return found | {"tracers": (sys.gettrace(), threading.gettrace()), "modes": modes}

    with record():  # its imports
        pass
    before, x = state(), torch.ones(1, requires_grad=True)
    with pytest.raises(ZeroDivisionError), record(watch_writes=watch_writes) as trace:
        torch.autograd.grad(x * 2, x)
        x.register_hook(lambda grad: 1 / 0)
        (x * 2).backward()
    assert state() == before
    assert sys._getframe().f_trace is None
    assert "the run ends in ZeroDivisionError" in str(trace)


@pytest.mark.parametrize("engine", ["torch", "teachgrad"])
def test_a_decorated_hook_or_a_public_function_is_the_users(torch, engine):
    library = torch if engine == "torch" else teachgrad
    x = library.ones(1, requires_grad=True)
    with teachgrad.record(engine=engine) as trace:
        x.register_hook(library.no_grad()(mine))
        x.register_hook(library.neg)
        library.autograd.graph.register_multi_grad_hook([x], mine, mode="any")
        (x * 2).backward()
    assert fired(trace) == [("tensor", "mine"), ("tensor", "neg"), ("multi_grad", "mine")]


def test_one_graph_serves_two_recordings(torch):
    x = torch.ones(1, requires_grad=True)
    with record() as first:
        y = x * x
        y.register_hook(mine)
        y.backward(retain_graph=True)
    with record() as second:
        y.backward()
    assert fired(first) == fired(second) == [("tensor", "mine")]
    assert x.grad.item() == 4


def test_names_and_lines_come_from_inside_functions(torch):
    def train():
        torch.nn.Module().eval()
        weight, bias = torch.ones(1, requires_grad=True), torch.ones(1)
        bias.requires_grad = True
        scaled, shifted = weight * 3, bias + 4
        (scaled * shifted).backward()

    with record() as trace:
        train()
    text = str(trace)
    for expected in "MulBackward0 scaled = 3", "AddBackward0 shifted = 5", "bias.grad = 3":
        assert expected in text


def test_a_long_run_is_cut_into_segments_and_leaves_nothing_behind(torch):
    model, counts = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.Tanh()), []
    model[1].register_full_backward_hook(mine)
    with record(values="shapes") as trace:
        for step in range(200):
            output = model(torch.ones(2))
            output.register_hook(mine)
            output.sum().backward()
            if step % 99 == 1:
                gc.collect()
                counts.append(len(gc.get_objects()))
    assert len(fired(trace)) == 400 and len(trace.replay.file.extents) > 2
    assert counts[1] - counts[0] < 300
    assert "unknown" not in str(trace)


def test_shapes_alone_still_show_a_checkpoints_rerun(torch):
    from torch.utils.checkpoint import checkpoint

    layer = torch.nn.Tanh()
    with record(values="shapes") as trace:
        checkpoint(layer, torch.ones(2, requires_grad=True), use_reentrant=False).sum().backward()
    text = "\n".join(listing.timeline(trace.replay, explained=True))
    assert "[non-reentrant-checkpoint]" in text and "[2 values]" in text


def test_only_the_passes_asked_for(torch):
    x = torch.ones(1, requires_grad=True)
    x.register_hook(mine)
    with record(passes=(2, 3)) as trace:
        for _ in range(5):
            (x * 2).backward()
    assert [each.pass_number for each in trace.firings] == [2, 3] and x.grad.item() == 10


def test_a_debugger_keeps_its_place(torch):
    def debugger(*args):
        return None

    x = torch.ones(1, requires_grad=True)
    sys.settrace(debugger)
    with record() as trace:
        x.register_hook(mine)
        (x * 2).backward()
    assert sys.gettrace() is debugger
    assert fired(trace) == [("tensor", "mine")] and "forward" not in trace.replay.header.observes


def test_a_fault_of_the_recorder_ends_only_the_recording(torch, monkeypatch, capfd):
    x = torch.ones(1, requires_grad=True)
    with record() as trace:
        monkeypatch.setattr(events, "Visit", None)
        (x * 2).backward()
        monkeypatch.undo()
    assert x.grad.item() == 2 and "the recorder failed with TypeError" in str(trace)
    assert "recording stopped" in capfd.readouterr().err


def test_a_pytorch_that_lacks_a_private_name_is_refused(torch, monkeypatch):
    importlib.import_module("teachgrad.debugger.capture.pytorch.session")
    monkeypatch.delitem(sys.modules, "teachgrad.debugger.capture.pytorch.internals")
    monkeypatch.delattr(torch._C, "_current_autograd_node")
    with pytest.raises(Unavailable, match=r"lacks torch\._C\._current_autograd_node"):
        importlib.import_module("teachgrad.debugger.capture.pytorch.internals")
