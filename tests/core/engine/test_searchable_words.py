"""The mistakes that beginners make most give the words that they would search for."""

import re

import pytest

import teachgrad
from tests.oracle import namespace, pytorch

WORDS = {
    "x.long().add_(0.5)": "result type Float can't be cast to the desired output type Long",
    "torch.add(x, 1, out=x.long())": "Float can't be cast to the desired output type Long",
    "x[0].clone().add_(x)": "output with shape [3] doesn't match the broadcast shape [2, 3]",
    "x[0].expand(2, 3).add_(1)": "more than one element of the written-to tensor refers to a",
    "x.sum(2)": "Dimension out of range (expected to be in range of [-2, 1], but got 2)",
    "nn.Sequential([nn.ReLU()])": "list is not a Module subclass",
    "nn.Linear(1, 1).get_submodule('bias')": "`bias` is not an nn.Module",
    "nn.Linear(1, 1).get_parameter('gain')": "Linear has no attribute `gain`",
    "torch.autograd.Function.forward(None)": "You must implement the forward function",
    "torch.autograd.graph.get_gradient_edge(x)": "It is not possible to get the gradient edge",
}


@pytest.mark.pytorch
@pytest.mark.parametrize("source", WORDS)
def test_both_engines_say_them(source):
    for engine in teachgrad, pytorch():
        with pytest.raises(Exception, match=re.escape(WORDS[source])):
            eval(source, namespace(engine) | {"x": engine.ones(2, 3)})
