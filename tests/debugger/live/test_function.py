"""`Run`: asking a function's run about any step, in this process."""

import contextlib
import random
import runpy

import numpy as np
import pytest

import teachgrad
from teachgrad.debugger.live.errors import Departed
from teachgrad.debugger.live.function import Run
from tests.debugger.live.steps import step_of
from tests.scripts import EXAMPLES, as_torch, label


def chain(torch):
    def program():
        x = torch.randn(200, requires_grad=True)
        scale = float(np.random.rand()) + random.random() + 1

        def double(incoming, factor=2):
            return incoming * factor

        h = x.exp()
        h.register_hook(double)
        loss = (h * scale).sum()
        loss.backward()
        return x, scale

    return program


@pytest.fixture
def run(torch, engine):
    return Run(chain(torch), engine=engine)


def test_an_unseeded_function_repeats_and_any_tensor_is_whole(run, torch):
    x, scale = run.result
    at_exp = step_of(run.trace, "ExpBackward0", "visit")
    assert torch.equal(run.eval(at_exp, "x"), x)
    assert torch.equal(run.eval(at_exp, "saved.result"), x.exp())
    assert run.eval(at_exp, "grad").tolist() == pytest.approx([scale] * 200)
    assert run.eval(at_exp, "node.name(), len(grads), x.grad") == ("ExpBackward0", 1, None)
    assert run.eval(at_exp, "[scale for _ in range(2)]") == [scale, scale]


def test_a_hooks_arguments_have_their_own_names(run):
    in_hook = step_of(run.trace, "double", "firing")
    assert run.eval(in_hook, "incoming is grad, factor") == (True, 2)


def test_the_last_step_has_the_variables_and_the_result(run, torch):
    last = run.trace.replay.totals()[0]
    assert torch.equal(run.eval(last, "x.grad"), run.result[0].grad)
    assert run.eval(last, "result[1]") == run.result[1]


def test_every_step_can_be_reached_and_looking_changes_nothing(run, torch):
    before, gradient = str(run.trace), run.result[0].grad.clone()
    states = torch.get_rng_state(), random.getstate(), np.random.get_state()[1]
    for step in range(1, run.trace.replay.totals()[0] + 1):
        assert run.eval(step, "torch.randn(3); 7") == 7
    assert str(run.trace) == before
    assert torch.equal(run.result[0].grad, gradient) and torch.is_grad_enabled()
    assert torch.equal(torch.get_rng_state(), states[0]) and random.getstate() == states[1]
    assert (np.random.get_state()[1] == states[2]).all()


@pytest.mark.parametrize(
    ("where", "code", "factor"),
    [
        (("double", "firing"), "incoming.mul_(3)", 3),
        (("double", "firing"), "grad = grad * 5", 5),
        (("ExpBackward0", "visit"), "grad.zero_()", 0),
        (("SumBackward0", "node"), "h.register_hook(lambda g: -g)", -1),
        (("SumBackward0", "node"), "x.register_hook(lambda g: g / 2)", 0.5),
        (("SumBackward0", "visit"), "x.register_hook(lambda g: g / 2)", 0.5),
        (("ExpBackward0", "node"), "scale = scale * 4", 4),
    ],
)
def test_a_branch_follows_from_its_statement(run, torch, where, code, factor):
    step = step_of(run.trace, *where)
    branch = run.branch(step, code)
    assert torch.allclose(branch.result[0].grad, run.result[0].grad * factor)
    assert "x.grad" in [gradient.name for gradient in branch.changes.gradients]
    assert branch.changes.step >= step
    assert (branch.trace.replay.header.branch.step, run.trace.replay.header.branch) == (step, None)
    last = branch.trace.replay.totals()[0]
    assert torch.equal(branch.eval(last, "x.grad"), branch.result[0].grad)
    if "register_hook" in code:
        assert sorted(each.as_json()["hook"] for each in branch.trace.firings)[0] == "<lambda>"


def test_a_part_of_an_expanded_gradient_can_be_zeroed(run):
    branch = run.branch(step_of(run.trace, "MulBackward0", "visit"), "grad[0] = 0")
    assert (branch.result[0].grad != 0).tolist() == [False] + [True] * 199


def test_a_branch_that_changes_nothing_says_so(run):
    changes = run.branch(2, "pass").changes
    assert (changes.step, changes.gradients) == (None, [])


def test_removing_a_hook_and_changing_a_weight(torch, engine):
    def program():
        layer = torch.nn.Linear(2, 1)
        x = torch.ones(2, requires_grad=True)
        handle = x.register_hook(lambda grad: grad * 0)
        layer(x).sum().backward()
        return x.grad.tolist(), handle

    run = Run(program, engine=engine)
    step = step_of(run.trace, "Linear", "call")
    branch = run.branch(step, "handle.remove(); layer.weight.data.fill_(3)")
    assert (run.result[0], branch.result[0], branch.trace.firings) == ([0, 0], [3, 3], [])


def test_another_run_is_never_shown_as_this_one(torch, engine):
    calls = []

    def program():
        calls.append(None)
        x = torch.ones(2, requires_grad=True)
        y = x * len(calls)
        y.sum().backward()

    run = Run(program, engine=engine)
    at_mul = step_of(run.trace, "MulBackward0", "node")
    assert run.eval(at_mul - 1, "1") == 1
    for ask in (run.eval, run.branch):
        with pytest.raises(Departed, match=rf"at step {at_mul}: the value is \d.0 now, and 1.0 in"):
            ask(at_mul + 2, "y")


def test_other_printed_text_is_a_warning(torch, engine, capsys):
    numbers = iter(range(9))
    run = Run(lambda: print(next(numbers)), engine=engine)
    with pytest.warns(RuntimeWarning, match="differs from the trace at step 1"):
        run.eval(2, "print('asked')")
    assert capsys.readouterr().out == "0\nasked\n"


def test_typed_input_is_asked_for_once(torch, engine, monkeypatch):
    answers = ["3"]
    monkeypatch.setattr("builtins.input", lambda prompt="": answers.pop())

    def program():
        size = int(input())
        torch.ones(size, requires_grad=True).sum().backward()

    run = Run(program, engine=engine)
    assert run.eval(3, "size") == 3


def test_errors_are_the_askers_and_leave_no_hook_behind(torch, engine):
    def program():
        handle = torch.nn.modules.module.register_module_forward_hook(lambda *args: None)
        with contextlib.suppress(Exception):
            torch.nn.Tanh()(torch.ones(1))
        handle.remove()
        reason = "mine"
        raise KeyError(reason)

    run = Run(program, engine=engine)
    assert isinstance(run.error, KeyError)
    assert run.eval(run.trace.replay.totals()[0], "reason") == "mine"
    for ask in (run.eval, run.branch):
        with pytest.raises(ZeroDivisionError):
            ask(2, "1 / 0")
        with pytest.raises(ValueError, match="there is no step 99"):
            ask(99, "1")
    assert not torch.nn.modules.module._global_forward_hooks


def test_a_name_that_both_have_stays_within_reach(torch, engine):
    def program():
        grads = ["the program's"]
        x = torch.ones(1, requires_grad=True)
        x.register_hook(lambda g: grads.append(g))
        x.exp().backward()

    run = Run(program, engine=engine)
    kinds = "type(grads), type(grads_)"
    assert run.eval(step_of(run.trace, "ExpBackward0", "visit"), kinds) == (tuple, list)
    assert run.eval(step_of(run.trace, "append", "firing"), kinds) == (list, tuple)


def test_it_needs_no_thread_and_no_process(monkeypatch):
    def refuse(*args, **kwargs):
        raise RuntimeError("can't start new thread")

    for name in ("threading.Thread.start", "os.fork", "subprocess.Popen"):
        monkeypatch.setattr(name, refuse)
    run = Run(chain(teachgrad))
    branch = run.branch(step_of(run.trace, "double", "firing"), "grad.zero_()")
    assert branch.changes.gradients and run.eval(3, "x.shape") == (200,)


def test_weights_that_are_not_initialised_yet_are_no_departure(torch, engine):
    fillings = iter(range(9))

    def program():
        register = torch.nn.modules.module.register_module_parameter_registration_hook
        with register(lambda *args: None):
            layer = torch.nn.Module()
            layer.weight = torch.nn.Parameter(torch.full((1,), float(next(fillings))))

    run = Run(program, engine=engine)
    with pytest.warns(RuntimeWarning, match="differs from the trace"):
        assert run.eval(run.trace.replay.totals()[0], "1") == 1


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")
@pytest.mark.parametrize("path", EXAMPLES, ids=label)
def test_no_example_departs(path):
    with as_torch():
        run = Run(lambda: runpy.run_path(str(path)))
        assert run.eval(run.trace.replay.totals()[0], "1") == 1


def test_a_step_of_forward_mode_has_its_tangents():
    def program():
        teachgrad.func.jvp(teachgrad.exp, (teachgrad.zeros(2),), (teachgrad.full((2,), 3.0),))

    run = Run(program)
    step = step_of(run.trace.replay, "", "tangent")
    code = "[each.tolist() for each in (inputs[0], input_tangents[0], output, tangent)]"
    assert run.eval(step, code) == [[0, 0], [3, 3], [1, 1], [3, 3]]
