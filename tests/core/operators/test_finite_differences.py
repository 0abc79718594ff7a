"""First and second derivatives of every operation, against calculus. This needs no PyTorch."""

import warnings

import numpy as np
import pytest

import teachgrad
from teachgrad.core.engine.op import Op
from teachgrad.core.operators.reductions.counting import Distinct
from tests.core.operators.cases import evaluate, gradients, load_cases, tracked_in, weights_for

STEP = 1e-6
SEED = 7
CASES = [case for case in load_cases() if "!" not in case.marks]


def dot(tensors, arrays):
    pairs = zip(tensors, arrays, strict=True)
    return sum(float(np.vdot(t.detach().numpy(), np.asarray(a)).real) for t, a in pairs)


def derivatives(case, nudges=None, order=1):
    """A weighted sum of the case's outputs, and its derivatives up to `order`, as scalars."""
    value, leaves = evaluate(teachgrad, case, SEED, nudges)
    outputs, sums, slopes = tracked_in(value), [], []
    for each in range(order):
        weights = weights_for(teachgrad, outputs, each)
        sums.append(dot(outputs, weights))
        outputs = gradients(teachgrad, outputs, leaves, weights, create_graph=True)
        slopes.append(outputs)
    return sums, slopes


def is_smooth(case):
    if "~" in case.marks:
        return False
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        value, leaves = evaluate(teachgrad, case, SEED)
    tensors = tracked_in(value) + leaves
    precise = all(tensor.dtype.to_real() is teachgrad.float64 for tensor in tensors)
    return precise and bool(leaves) and bool(tracked_in(value))


SMOOTH = dict.fromkeys(filter(is_smooth, CASES))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("case", SMOOTH, ids=str)
def test_derivatives_match_finite_differences(case):
    _, leaves = evaluate(teachgrad, case, SEED)
    rng = np.random.default_rng(SEED)
    direction = [rng.uniform(-1, 1, tuple(leaf.shape)) for leaf in leaves]
    _, slopes = derivatives(case, order=2)
    above, below = (derivatives(case, [d * s for d in direction], 2)[0] for s in (STEP, -STEP))
    for slope, high, low in zip(slopes, above, below, strict=True):
        expected = (high - low) / (2 * STEP)
        assert dot(slope, direction) == pytest.approx(expected, rel=1e-4, abs=1e-5)


def differentiable_ops(base=Op):
    for op in base.__subclasses__():
        concrete = hasattr(op, "forward") and op.__module__.startswith("teachgrad.")
        concrete = concrete and not op.handles_batches  # test_transforms.py reaches those
        if concrete and op._recipe.formulas and "Backward" in op.__name__:
            yield op
        yield from differentiable_ops(op)


@pytest.mark.filterwarnings("ignore")
def test_the_table_covers_every_operation(monkeypatch):
    """A new operation fails here until some case reaches it."""
    reached, initialise = set(), Op.__init__
    monkeypatch.setattr(
        Op, "__init__", lambda node, edges: reached.add(type(node)) or initialise(node, edges)
    )
    for case in CASES:
        value, leaves = evaluate(teachgrad, case)
        outputs = tracked_in(value)
        for _ in range(2 if case in SMOOTH else 0):
            weights = [w.requires_grad_() for w in weights_for(teachgrad, outputs, 0)]
            outputs = gradients(teachgrad, outputs, leaves, weights, create_graph=True)
    without_derivative = set(differentiable_ops(Distinct))  # as in PyTorch, their formula raises
    missed = set(differentiable_ops()) - reached - without_derivative
    assert sorted(op.__name__ for op in missed) == []
