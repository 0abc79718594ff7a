"""The questions that a run gives."""

import pytest

import teachgrad as torch
from teachgrad.debugger.quiz import questions
from tests.scripts import EXAMPLES, ROOT, label, recorded


def quiz_on(name, limit=50):
    return questions(recorded(ROOT / f"lessons/examples/{name}.py"), limit)


@pytest.mark.parametrize("script", EXAMPLES, ids=label)
def test_every_example_gives_a_quiz_that_is_the_same_each_time(script):
    replay = recorded(script)
    asked = questions(replay, 15)
    assert len(asked) >= 3 and asked == questions(replay, 15)
    assert [each.step for each in asked] == sorted({each.step for each in asked})
    for each in asked:
        texts = [choice.text for choice in each.choices]
        assert 2 <= len(set(texts)) == len(texts) <= 4 and each.right in each.choices


def test_the_answers_are_what_the_run_did():
    assert [each.right.text for each in quiz_on("retains_grad_last")] == [
        "1",
        "`double` fires, the tensor hook on `hidden`",
        "`retain_grad` stores `hidden.grad`",
        "`times_ten` fires, the node pre-hook on `MulBackward0 (hidden)`",
        "60",
    ]


@pytest.mark.parametrize(
    ("example", "wrong", "why_not"),
    [
        ("who_runs_next", "reaches `MulBackward0 (older)`", "made earlier"),
        ("who_runs_next", "reaches `AddBackward0 (shared)`", "1 of its 2 gradients"),
        ("double_backward", "`full_hook` fires", "no `grad_output`"),
        ("grad_with_inputs", "`pre_hook` fires", "only if its node runs"),
    ],
)
def test_the_natural_guess_is_offered_with_its_flaw(example, wrong, why_not):
    choices = [choice for each in quiz_on(example) for choice in each.choices]
    assert any(wrong in choice.text and why_not in choice.why_not for choice in choices)


def test_rounds_of_training_are_asked_about_once_and_the_limit_holds():
    assert sum("show_norm" in each.right.text for each in quiz_on("train_mlp")) == 1
    assert len(quiz_on("who_runs_next", 2)) == 2


def test_the_order_among_ready_leaves_is_never_the_question():
    with torch.record() as trace:
        a, b = torch.ones(1, requires_grad=True), torch.ones(1, requires_grad=True)
        (a * b * 0.3).backward()
    for each in questions(trace.replay, 50):
        if "reaches `AccumulateGrad" in each.right.text:
            assert sum("AccumulateGrad" in choice.text for choice in each.choices) == 1


def test_a_run_without_a_pass_or_a_hook_gives_none():
    with torch.record() as trace:
        torch.ones(1, requires_grad=True).exp()
    assert questions(trace.replay, 5) == []


def test_local_derivatives_are_asked_once_and_no_wrong_choice_is_right():
    with torch.record() as trace:
        x, W = torch.rand(3, 2), torch.ones(2, 4, requires_grad=True)
        for _ in range(2):
            z = x @ W
            e = z.exp()
            h = e.tanh()
            h.sum().backward()
    asked = {each.right.text: each for each in questions(trace.replay, 50) if each.topic}
    assert list(asked) == ["`1 − h²`", "`e`", "`xᵀ @ grad`"]
    assert "local derivative with respect to `z`" in asked["`e`"].prompt
    assert all(each.rule == "chain-rule" and len(each.choices) == 4 for each in asked.values())
