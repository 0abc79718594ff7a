"""`Recorder.on_step`, which may run the program's code at any step."""

import io

import pytest

from teachgrad.debugger.capture.session import recording_of
from teachgrad.debugger.capture.settings import Settings
from teachgrad.debugger.trace import events


def recording(engine):
    return recording_of(engine.name)(io.BytesIO(), Settings(), "")


def test_every_step_is_announced_once_and_in_order(engine):
    seen = []
    with recording(engine) as recorder:
        recorder.on_step = lambda event, live: seen.append((event, dict(live)))
        x = engine.torch.ones(2, requires_grad=True)
        x.register_hook(abs)
        (x * -3).sum().backward()
        print("done")
    assert [event.step for event, _ in seen] == list(range(1, recorder.steps + 1))
    (live,) = [live for event, live in seen if isinstance(event, events.Firing)]
    assert (live["function"], live["args"][0].tolist()) == (abs, [-3, -3])


def test_a_write_at_a_step_shows_in_what_follows(engine):
    ran = []

    def on_step(event, live):
        if isinstance(event, events.Visit) and not ran:
            live["grads"][0].mul_(5)
        elif isinstance(event, (events.GradChanged, events.Visit)):
            ran.append(event)

    with recording(engine) as recorder:
        x = engine.torch.ones(200, requires_grad=True)
        y = x * 2
        y.grad_fn.register_hook(lambda sent, grads: ran.append(None))
        recorder.on_step = on_step
        y.backward(engine.torch.ones(200))
    assert ran[-1].after.stats.max == x.grad.max().item() == 10


def test_an_exception_from_it_reaches_the_program(engine):
    def on_step(event, live):
        if isinstance(event, events.Visit):
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError), recording(engine) as recorder:
        recorder.on_step = on_step
        engine.torch.ones(1, requires_grad=True).exp().backward()
