"""Long chains, wide fans, deep nests, threads and interruptions."""

import contextlib
import gc
import subprocess
import sys
import threading
import weakref

import pytest

import teachgrad as torch
from teachgrad.core.engine.node import Node

CHAIN = """
import sys, teachgrad as torch
x = y = torch.ones(1, requires_grad=True)
for step in range(int(sys.argv[1])):
    y = y * 1.0 if step % 2 else y.sin() + y * 0 if step % 1000 == 0 else y + 0.0
y.backward(retain_graph=True)
del y
try:
    import resource
    unit = 1 if sys.platform == "darwin" else 1024
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit, x.grad is not None)
except ImportError:
    print(0, x.grad is not None)
"""


@pytest.mark.parametrize("length", [50_000, pytest.param(1_000_000, marks=pytest.mark.slow)])
def test_a_long_chain_is_differentiated_and_freed(length):
    command = [sys.executable, "-c", CHAIN, str(length)]
    peak, has_grad = subprocess.run(command, capture_output=True, check=True).stdout.split()
    assert has_grad == b"True"
    assert int(peak) < 2e9


def test_one_tensor_feeds_ten_thousand_operations():
    x = torch.ones(1, requires_grad=True)
    hidden = x * 1
    torch.stack([hidden * 2 for _ in range(10_000)]).sum().backward()
    assert x.grad.item() == 20_000


def test_one_tensor_carries_ten_thousand_hooks():
    x = torch.zeros(1, requires_grad=True)
    for _ in range(10_000):
        x.register_hook(lambda grad: grad + 1)
    x.sum().backward()
    assert x.grad.item() == 10_001


@pytest.fixture(params=["plain", "recorded"])
def maybe_recording(request):
    with torch.record() if request.param == "recorded" else contextlib.nullcontext():
        yield


def test_backward_nests_a_hundred_deep(maybe_recording):
    depths = []

    def dive(depth):
        y = torch.ones(1, requires_grad=True) * 2
        if depth < 100:
            y.register_hook(torch.enable_grad()(lambda grad: dive(depth + 1)))
        y.backward()
        depths.append(depth)

    dive(1)
    assert depths == list(range(100, 0, -1))


def test_hooked_training_leaks_nothing_without_the_cycle_collector(maybe_recording):
    model = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.Tanh())
    optimizer, watched = torch.optim.SGD(model.parameters(), 0.1), weakref.WeakSet()

    def hook_output(module, args, output):
        output.register_hook(lambda grad: grad * 2)
        output.retain_grad()
        output.grad_fn.register_prehook(lambda grads: None)
        watched.add(output.grad_fn)

    model[0].register_forward_hook(hook_output)
    model[1].register_full_backward_hook(lambda module, grad_input, grad_output: None)

    def train(steps):
        for _ in range(steps):
            optimizer.zero_grad()
            model(torch.ones(1, 2, requires_grad=True)).sum().backward()
            optimizer.step()
        objects = gc.get_objects()
        return sum(isinstance(each, torch.Tensor | Node) for each in objects), len(objects)

    gc.collect()
    gc.disable()
    try:
        before, after = train(10), train(1000)
    finally:
        gc.enable()
    assert after[0] == before[0] and not watched
    assert after[1] - before[1] < 4000  # the recorder sweeps out dead hooks a thousand at a time


def test_four_threads_lose_no_update_and_keep_their_own_mode(maybe_recording):
    x, modes, barrier = torch.zeros(3, requires_grad=True), {}, threading.Barrier(4)

    def work(number):
        with torch.set_grad_enabled(number % 2 == 0):
            barrier.wait()
            modes[number] = (x * 1).requires_grad
            barrier.wait()
        for _ in range(200):
            (x * 1).sum().backward()

    threads = [threading.Thread(target=work, args=(number,)) for number in range(4)]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    sys.setswitchinterval(interval)
    assert x.grad.tolist() == [800] * 3
    assert modes == {0: True, 1: False, 2: True, 3: False}


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_an_interrupted_pass_leaves_the_engine_usable(error, maybe_recording):
    def interrupt(grad):
        raise error

    x = torch.ones(1, requires_grad=True)
    y = x * 2
    y.register_hook(interrupt)
    with pytest.raises(error):
        y.backward()
    assert torch.is_grad_enabled() and x.grad is None
    (x * 3).backward()
    assert x.grad.item() == 3
