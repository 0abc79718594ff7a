"""What differs between one PyTorch and another, and between a CPU and a GPU."""

import _thread
import dataclasses
import importlib
import sys

import pytest

import teachgrad
from teachgrad.debugger import why
from teachgrad.debugger.trace import events
from tests.debugger.capture.recorded import all_of
from tests.oracle import pytorch

pytestmark = pytest.mark.pytorch


@pytest.fixture
def torch():
    outer = sys.gettrace()  # a coverage tool's
    sys.settrace(None)
    yield pytorch()
    sys.settrace(outer)


def recorder_module(name):
    importlib.import_module("teachgrad.debugger.capture.pytorch.session")
    return importlib.import_module(f"teachgrad.debugger.capture.pytorch.{name}")


@pytest.fixture
def self_test(torch):
    missed_events = recorder_module("self_test").missed_events
    missed_events.cache_clear()
    yield missed_events
    missed_events.cache_clear()


def test_the_self_test_misses_nothing_and_leaves_no_mark(torch, self_test):
    fired, hooks = [], torch.nn.modules.module
    with hooks.register_module_forward_hook(lambda *args: fired.append(args)) as handle:
        before = dict(hooks._global_forward_hooks), torch._C._autograd._get_sequence_nr()
        assert self_test() == ()
        assert before == (hooks._global_forward_hooks, torch._C._autograd._get_sequence_nr())
    assert fired == [] and torch.utils.hooks.RemovableHandle.next_id == handle.id + 1


@pytest.mark.parametrize(
    ("constant", "renamed", "missed"),
    [
        ("RUNS_STEP", "Optimizer.other", "optimizer_step"),
        ("CALLS_FORWARD", ("Module._call_impl",), "forward"),
        ("MULTI_GRAD", ("other.<locals>.", "fn"), "firing"),
    ],
)
def test_a_renamed_closure_is_noticed(self_test, monkeypatch, capfd, constant, renamed, missed):
    monkeypatch.setattr(recorder_module("internals"), constant, renamed)
    with teachgrad.record(engine="torch") as trace:
        pass
    assert missed not in trace.replay.header.observes and "call" in trace.replay.header.observes
    assert f"misses events of these kinds: {missed}." in capfd.readouterr().err


class DeviceEngine:
    """Runs each pass on one lasting thread that `threading` knows nothing of, as CUDA's is."""

    def __init__(self, engine):
        self.engine, self.job, self.result = engine, None, None
        self.has_job, self.is_done = _thread.allocate_lock(), _thread.allocate_lock()
        self.has_job.acquire()
        self.is_done.acquire()
        _thread.start_new_thread(self.work, ())

    def work(self):
        while self.has_job.acquire() and self.job:
            try:
                self.result = self.engine.run_backward(*self.job[0], **self.job[1])
            finally:
                self.is_done.release()

    def run_backward(self, *args, **kwargs):
        self.job = args, kwargs
        self.has_job.release()
        self.is_done.acquire()
        return self.result

    def close(self):
        self.job = None
        self.has_job.release()


# The engine's own frames are C++, and so never count as the user's.
for _method in DeviceEngine.work, DeviceEngine.run_backward:
    _method.__code__ = _method.__code__.replace(co_filename=teachgrad.__file__)


@pytest.fixture
def device_thread(torch, monkeypatch):
    engine = DeviceEngine(torch.autograd.Variable._execution_engine)
    monkeypatch.setattr(torch.autograd.Variable, "_execution_engine", engine)
    yield
    engine.close()


def test_a_step_in_a_hook_is_seen_on_a_devices_thread(torch, device_thread):
    weight = torch.ones(1, requires_grad=True)
    optimizer = torch.optim.SGD([weight], lr=0.5)
    weight.register_post_accumulate_grad_hook(lambda leaf: optimizer.step())
    for _ in range(2):  # the thread outlives a recording
        with teachgrad.record(engine="torch") as trace:
            (weight * 2).backward()
        (firing,), (step,) = all_of(trace, events.Firing), all_of(trace, events.OptimizerStep)
        (backward,) = all_of(trace, events.Pass)
        assert (step.span, firing.at) == (firing.id, backward.at)
        assert firing.thread != backward.thread
    assert weight.item() == 1 - 0.5 * (2 + 4)


def test_a_double_backward_on_a_devices_thread_keeps_each_nodes_origin(torch, device_thread):
    with teachgrad.record(engine="torch") as trace:
        x = torch.ones(1, requires_grad=True)
        y = x.sin().exp()
        (slope,) = torch.autograd.grad(y, x, create_graph=True)
        slope.backward()
    nodes = {node.id: node for node in all_of(trace, events.Node) if not node.leaf}
    made = [(node.name, nodes[node.made_by].name) for node in nodes.values() if node.made_by]
    assert made == [
        ("MulBackward0", "ExpBackward0"),
        ("CosBackward0", "SinBackward0"),
        ("MulBackward0", "SinBackward0"),
    ]
    first = all_of(trace, events.Pass)[0]
    assert {node.at for node in nodes.values() if node.made_by} == {first.at}
    assert len(all_of(trace, events.Ran)) == 2 + 6


def test_grad_mode_inside_inference_mode_does_not_end_the_recording(torch):
    layer = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.Softplus())
    with (
        pytest.raises(RuntimeError, match="does not require grad"),
        teachgrad.record(engine="torch", watch_writes=True) as trace,
        torch.inference_mode(),
        torch.enable_grad(),
    ):
        state = torch.ones(2).clone().requires_grad_(True)
        torch.autograd.grad(layer(state).sum(), state)
    (last,) = all_of(trace, events.Exit)
    assert (last.error, last.cut_short) == ("RuntimeError", "")


def test_code_that_a_library_generates_is_no_source_of_the_users(torch):
    with teachgrad.record(engine="torch", watch_writes=True) as trace:
        options = dataclasses.make_dataclass("Options", ["rate"], order=True)(0.1)
        torch.optim.SGD([torch.ones(1, requires_grad=True)], lr=options.rate).step()
    assert why.blind_spot(trace.replay) == ""
