"""The checks, on programs that are not the course's."""

import pytest

import teachgrad as torch
from teachgrad.debugger import course


def hooked():
    def double(grad):
        print("noise")
        return grad * 2

    def on_node(grad_outputs): ...
    def on_unused(grad): ...

    x = torch.tensor([1.0, 2.0], requires_grad=True)
    h = x * 3
    unused = x + 1
    unused.register_hook(on_unused)
    h.grad_fn.register_prehook(on_node)
    h.retain_grad()
    h.register_hook(double)
    loss = h.sum()
    loss.backward()
    return {"h.grad": h.grad, "unused.grad": unused.grad}


def twice():
    y = torch.ones(1, requires_grad=True).exp()
    y.backward()
    y.backward()


def test_an_open_exercise_runs_nothing_and_gives_nothing_away():
    for verdict in (
        course.predict_hooks(pytest.fail, [...]),
        course.predict_nodes(pytest.fail, ...),
        course.predict_values(pytest.fail, {"a": 1, "b": ...}),
        course.predict_outcome(pytest.fail, ...),
    ):
        assert not verdict and verdict.grade == "open" and "iframe" not in verdict._repr_html_()


@pytest.mark.parametrize(
    "order", [["double", "retain_grad", "on_node"], "double, retain_grad on_node"]
)
def test_a_right_order_passes_and_the_program_stays_quiet(order, capsys):
    assert course.predict_hooks(hooked, order)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("order", "words", "rule"),
    [
        ("retain_grad double on_node", "`retain_grad` does not come first", "retains-grad-last"),
        ("double retain_grad", "goes on where you stop", "node-order"),
        ("double retain_grad on_node on_unused", "`on_unused` does not fire.", None),
        ("double retain_grad on_node double", "`double` does not fire again.", None),
        ("duoble", "No hook is called `duoble`", ""),
    ],
)
def test_a_wrong_order_gets_the_first_departure(order, words, rule):
    verdict = course.predict_hooks(hooked, order)
    assert not verdict and words in verdict.summary
    assert verdict.rule if rule is None else verdict.rule == rule


def test_nodes_go_by_their_variables():
    assert course.predict_nodes(hooked, ["loss", "h", "x"])
    assert "`unused` is not reached" in course.predict_nodes(hooked, "loss unused h x").summary


@pytest.mark.parametrize("answer", [[2, 2], (2.0, 2.0001), torch.full((2,), 2.0)])
def test_a_value_may_be_written_in_any_way(answer):
    assert course.predict_values(hooked, {"h.grad": answer, "unused.grad": None})


@pytest.mark.parametrize("answer", [2, [2], [2, 2, 2], [[2, 2]], [2, 2.1], None, "2 2", []])
def test_but_must_be_the_value(answer):
    assert not course.predict_values(hooked, {"h.grad": answer, "unused.grad": None})


def test_a_wrong_value_gets_the_step_that_changed_it():
    verdict = course.predict_values(hooked, {"h.grad": [1, 1], "unused.grad": None})
    assert verdict.reasons[0].step == verdict.trace.firings[0].step
    assert verdict.rule == "retains-grad-last"
    assert f"replay at step {verdict.reasons[0].step}" in verdict._repr_html_()
    assert not course.predict_values(hooked, {"h.grad": [2, 2], "unused.grad": 0})
    assert "for each of" in course.predict_values(hooked, {}).summary


def test_the_value_is_given_only_on_request():
    verdict = course.predict_values(hooked, {"h.grad": [7, 8], "unused.grad": None})
    assert "[2" not in repr(verdict) and f"Step {verdict.reasons[0].step}" in repr(verdict)
    assert "[2" not in verdict._repr_html_().partition("<details>")[0]
    assert "`h.grad` is [2, 2]" in repr(verdict.reveal()) and not verdict.reveal()
    order = course.predict_hooks(hooked, ["on_node"])
    assert "double" not in repr(order) and "`double` → `retain_grad`" in repr(order.reveal())


@pytest.mark.parametrize(
    ("answer", "words"), [([-2, -2], "its sign"), ([4, 4], "same factor"), ([2, 2, 2], "shape")]
)
def test_a_near_miss_is_named(answer, words):
    assert words in course.predict_values(hooked, {"h.grad": answer, "unused.grad": None}).hint


def test_a_missing_grad_is_not_blamed_on_another_fault():
    def program():
        def clip(grad):
            grad.clamp(-1, 1)

        gain = torch.ones(1, requires_grad=True).double()
        gain.register_hook(clip)
        (gain * 50).backward()
        return {"gain.grad": gain.grad}

    verdict = course.check(program, {"gain.grad": 1}, fires=["clip"])
    assert verdict.rule == "retain-grad-basics" and "clip" not in repr(verdict)


def test_an_error_is_graded_and_not_raised():
    assert course.predict_outcome(twice, "raises") and not course.predict_outcome(hooked, "raises")
    for verdict in course.predict_outcome(twice, "works"), course.check(twice, {"a": 1}):
        assert not verdict and verdict.rule == "freed-per-node"


def test_check_wants_the_goals_values_and_its_hooks():
    assert course.check(hooked, lambda: {"h.grad": torch.ones(2) * 2}, fires=["double"])
    assert not course.check(hooked, {"h.grad": [2, 2]}, fires=["on_unused"])
    assert not course.check(hooked, {"h.grad": [2, 3]})
    assert "must return a dict" in course.check(lambda: None, {"a": 1}).summary


def test_what_a_student_writes_stays_text():
    html = course.predict_hooks(hooked, ["<img src=x>"])._repr_html_()
    assert "&lt;img src=x&gt;" in html and "<img" not in html


def test_what_if_changes_one_branch_of_a_sum():
    def program():
        a = torch.tensor(1.0, requires_grad=True)
        b = torch.tensor(1.0, requires_grad=True)
        left, right = a * 2, b * 3
        (left + right).backward()
        return {"a.grad": a.grad, "b.grad": b.grad}

    text = repr(course.what_if(program, at="left", becomes="grad * 10"))
    assert "`a.grad` goes from 2 to 20." in text and "`b.grad` stays 3." in text
    with pytest.raises(NameError, match="nobody"):
        course.what_if(program, at="nobody", becomes="grad")


def test_the_worked_rule_keeps_its_lines():
    excerpt = course.worked(course.check(hooked, {}).trace)
    assert "to x: " in repr(excerpt)
    assert excerpt._repr_html_().count("\n") == repr(excerpt).count("\n") > 5


def test_misuse_is_explained():
    with pytest.raises(TypeError, match="not `puzzle\\(\\)`"):
        course.predict_hooks({}, ["a"])
    with pytest.raises(ValueError, match="Did you mean 'node-order'"):
        course.rule("nodes-order")
    with torch.record(), pytest.raises(RuntimeError, match="already under way"):
        course.check(hooked, {})


def test_an_excerpt_is_the_engines_own_text():
    excerpt = course.source("core.engine.node:Node.__lt__")
    assert repr(excerpt).startswith("# teachgrad/core/engine/node.py, line ")
    assert "def __lt__(self, other: Node) -&gt; bool:" in excerpt._repr_html_()
