"""Every case gives PyTorch's values, graph, packed tensors, and first and second derivatives."""

import warnings

import pytest

import teachgrad
from tests.core.operators.cases import evaluate, gradients, load_cases, tracked_in, weights_for
from tests.oracle import assert_same, graph_of, plain, pytorch

pytestmark = pytest.mark.pytorch


def observe(engine, case):
    value, leaves = evaluate(engine, case)
    seen = {"value": plain(value)}
    outputs = tracked_in(value)
    if "?" not in case.marks:
        seen["graph"] = [graph_of(output) for output in outputs]
        seen["packed"] = packed_shapes(engine, case)
    if outputs and leaves:
        weights = weights_for(engine, outputs, 1)
        try:
            seen["first"] = plain([g.detach() for g in gradients(engine, outputs, leaves, weights)])
            weights = [weight.requires_grad_() for weight in weights]
            firsts = gradients(engine, outputs, leaves, weights, create_graph=True)
            seconds = gradients(engine, firsts, leaves + weights, weights_for(engine, firsts, 2))
            seen["second"] = plain([second.detach() for second in seconds])
        except (RuntimeError, NotImplementedError):
            if engine is teachgrad and "first" not in seen and "~" not in case.marks:
                raise
    return seen


def packed_shapes(engine, case):
    shapes = []

    def pack(tensor):
        shapes.append(str(list(tensor.shape)))
        return tensor.detach()

    with engine.autograd.graph.saved_tensors_hooks(pack, lambda tensor: tensor):
        evaluate(engine, case)
    return shapes


@pytest.mark.parametrize("case", load_cases(), ids=str)
def test_agrees(case):
    torch = pytorch()
    warnings.simplefilter("ignore")
    warnings.simplefilter("error", RuntimeWarning)  # NumPy's own must never get out
    if "!" in case.marks:
        with pytest.raises(Exception) as theirs:
            evaluate(torch, case)
        kind = next(each for each in theirs.type.__mro__ if each.__module__ == "builtins")
        with pytest.raises(kind):
            evaluate(teachgrad, case)
        return
    theirs, ours = observe(torch, case), observe(teachgrad, case)
    tolerance = 1e-4 if "f32(" in case.source or "float()" in case.source else None
    for stage in theirs:  # a derivative that PyTorch lacks is not asked for
        assert stage in ours, f"no {stage} derivative"
        assert_same({stage: ours[stage]}, {stage: theirs[stage]}, tolerance)
