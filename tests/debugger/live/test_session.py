"""A script that is stopped at a step in another process."""

import os
import signal
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path

import pytest

from teachgrad.debugger.launch.job import Job
from teachgrad.debugger.launch.program import Program
from teachgrad.debugger.live import messages
from teachgrad.debugger.live.changes import changes_between
from teachgrad.debugger.live.errors import CannotReach, Departed
from teachgrad.debugger.live.session import Session
from teachgrad.debugger.live.starting import start
from teachgrad.debugger.trace.events import Breakpoint, Exit
from tests.debugger.live.steps import step_of

UNSEEDED = """
import random, numpy as np, torch
with open("runs", "a") as file: file.write(".")
order = list({"ant", "bee", "cat", "dog", "eel"}).index("cat")
scale = 1 + random.random() + np.random.rand() + np.random.default_rng().random() + order
x = torch.randn(2, 3, 20, requires_grad=True)
seen = []
def keep(incoming): seen.append(incoming)
h = x.exp()
h.register_hook(keep)
(h * scale).sum().backward()
print(x.grad.sum().item())
"""


@pytest.fixture(params=["teachgrad", pytest.param("torch", marks=pytest.mark.slow)])
def record(request, tmp_path, monkeypatch):
    if request.param == "torch":
        pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    sessions = []

    def record(text):
        Path("script.py").write_text(text)
        job = Job(Program("script", "script.py"), engine=request.param)
        sessions.append(Session.record(partial(start, job), "script.py"))
        sessions[-1].replay.wait_until_indexed()
        return sessions[-1]

    yield record
    for session in sessions:
        session.close()


def runs():
    return len(Path("runs").read_text())


def has_ended(pid, seconds=10):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout
        if state.strip()[:1] in (b"", b"Z"):
            return True
        time.sleep(0.05)
    return False


def test_stepping_on_continues_and_looking_changes_nothing(record):
    session = record(UNSEEDED)
    in_hook, last = step_of(session.replay, "keep", "firing"), session.replay.totals()[0]
    printed = session.replay.at(last - 1).event.text.strip()
    assert session.eval(in_hook, "incoming.shape, seen").value == "(torch.Size([2, 3, 20]), [])"
    session.eval(in_hook, "import math\nbefore = incoming.clone()\ntwice = lambda t: 2 * t")
    session.eval(in_hook, "incoming.zero_(); seen.append(1); x = None; file_too = file")
    assert session.eval(in_hook, "x.grad").error.startswith("AttributeError")

    assert session.eval(last, "x.grad.sum().item()").value == printed
    assert session.eval(last, "len(seen), before.equal(seen[0]), twice(math.e) > 5") == (
        "(1, True, True)",
        "",
        "",
    )
    assert (runs(), session.dropped, session.caveat) == (2, ["file_too"], "")
    assert session.eval(2, "x.grad").value == "None"
    assert runs() == 3


def test_no_line_costs_more_than_itself(record):
    session = record(UNSEEDED)
    session.eval(2, "mine = file")
    for code, error in [
        ("1 / 0", "ZeroDivisionError"),
        ("1 +", "SyntaxError"),
        ("exit()", "SystemExit"),
        ("input()", "(EOFError|ValueError)"),
        ("import os; os._exit(1)", "That line was ended"),
        ("while True: print(1)", "KeyboardInterrupt"),
        ("import itertools; sum(itertools.count())", "That line was ended"),
    ]:
        timer = threading.Timer(0.3, session.interrupt)
        if "while" in code or "count" in code:
            timer.start()
        with pytest.raises(RuntimeError, match=error):
            raise RuntimeError(session.eval(2, code).error)
        assert session.eval(2, "mine is file").value == "True"
    assert session.eval(3, "print(len(seen))") == ("", "0\n", "")
    assert runs() == 2


def test_a_watch_that_ends_the_prompt_costs_only_itself(record):
    session = record(UNSEEDED)
    session.eval(1, "kept = 7")
    fatal = messages.Evaluate("__import__('os')._exit(1)", is_watch=True)
    for _ in range(2):
        assert "That line was ended" in session.ask(2, fatal).error
    assert "That line was ended" in session.eval(2, "import os; os._exit(1)").error
    assert session.eval(2, "kept").value == "7"
    assert runs() == 2


def test_completion_watches_and_pictures(record):
    session = record(UNSEEDED)
    ask = partial(session.ask, step_of(session.replay, "keep", "firing"))
    assert ask(messages.Complete("1 + inco")) == ["1 + incoming"]
    assert "grads[0].shape" in ask(messages.Complete("grads[0].sha"))
    assert ask(messages.Evaluate("torch.tensor([1.5, 2])", is_watch=True)).value == "[1.5 2]"
    code = "torch.arange(240.0).view(2, 3, 40)"
    picture = ask(messages.View(code, position=(1,), corner=(1, 99), window=(2, 2), cells=(3, 4)))
    assert (picture.numbers, picture.heat[0]) == (
        [[198, 199], [238, 239]],
        [124.5, 134.5, 144.5, 154.5],
    )
    assert (picture.counts, picture.block) == ([15] * 8, (1, 10))
    assert "needs one tensor" in ask(messages.View("keep")).error
    assert {"incoming", "x", "h"} <= set(ask(messages.ListTensors()))


def test_a_branch_can_use_what_the_prompt_defined_and_be_asked_too(record):
    session = record(UNSEEDED)
    step = step_of(session.replay, "keep", "firing")
    session.eval(step, "def flip(grad): return -grad\ncopy = x")
    with session.branch(step, "x.register_hook(flip)") as branch:
        changes = changes_between(session.replay, branch.replay)
        assert [gradient.name for gradient in changes.gradients] == ["x.grad"]
        last = branch.replay.totals()[0]
        for each in (last, last - 1):  # the second starts the branch again
            assert branch.eval(each, "x.grad.max().item() < 0").value == "True"
    assert session.eval(session.replay.totals()[0], "x.grad.min().item() > 0").value == "True"
    with pytest.raises(CannotReach, match="`copy` is a copy from the prompt"):
        session.branch(step, "copy.zero_()")


def test_a_departure_is_placed_and_nothing_after_it_is_shown(record):
    text = "import os, torch\nx = torch.ones(1, requires_grad=True)\ny = x * os.getpid()\ny.exp()"
    session = record(text)
    for _ in range(2):
        with pytest.raises(Departed, match="at step 2: the value is"):
            session.eval(3, "y")
    assert session.eval(1, "tensor.item()").value == "1.0"
    Path("script.py").write_text(text + " + 1")
    with Session(session._start, session.replay) as fresh, pytest.raises(Departed, match="edited"):
        fresh.eval(1, "x")


def test_breakpoint_stops_the_first_run_itself(record):
    session = record(UNSEEDED.replace("seen.append(incoming)", "local = 5; breakpoint()"))
    step = session.replay.totals()[0]
    assert session.is_unfinished and isinstance(session.replay.at(step).event, Breakpoint)
    assert session.eval(step, "local, x.grad").value == "(5, None)"
    session.record_on(step + 1)
    assert session.eval(step + 1, "node.name()").value == "'ExpBackward0'"
    assert runs() == 1
    session.record_on(messages.END)
    assert not session.is_unfinished and isinstance(session.replay.at(messages.END).event, Exit)
    assert (session.eval(step, "local").value, runs()) == ("5", 2)


def test_a_process_that_cannot_be_copied_does_not_go_on_after_a_line(record):
    session = record("import sys; sys.modules['cupy'] = None" + UNSEEDED)
    step = step_of(session.replay, "keep", "firing")
    assert session.eval(step, "incoming.zero_().sum().item()").value == "0.0"
    assert session.eval(session.replay.totals()[0], "x.grad.min().item() > 0").value == "True"
    assert runs() == (3 if session.replay.header.engine == "teachgrad" else 2)


def test_closing_ends_every_process(record):
    session = record(UNSEEDED)
    code = "import os, subprocess; os.getppid(), os.getpid(), subprocess.Popen(['sleep', '60']).pid"
    pids = eval(session.eval(2, code).value)
    session.close()
    assert all(map(has_ended, pids))


def test_no_process_outlives_a_killed_command(tmp_path):
    (tmp_path / "script.py").write_text(UNSEEDED)
    code = "import os, itertools as i, pathlib as p\n"
    code += "p.Path('ids').write_text(f'{os.getpid()} {os.getppid()}'); sum(i.count())"
    words = ["eval", "script.py", "--step", "2", code]
    with subprocess.Popen([sys.executable, "-m", "teachgrad", *words], cwd=tmp_path) as command:
        ids = tmp_path / "ids"
        while not (ids.exists() and ids.read_text()):
            assert command.poll() is None
            time.sleep(0.05)
        os.kill(command.pid, signal.SIGKILL)
    assert all(map(has_ended, ids.read_text().split()))
