"""What the table cannot say about reductions: their result types, warnings and precision."""

import pickle

import pytest

import teachgrad
from teachgrad.nn import functional as F
from tests.oracle import agree


@pytest.mark.pytorch
@pytest.mark.parametrize("name", ["max", "min", "sort", "median", "mode", "cummax"])
def test_results_with_indices_print_like_pytorchs(name):
    agree(lambda torch: repr(getattr(torch, name)(torch.tensor([[1.0, 3.0], [4.0, 2.0]]), 1)))


def test_results_with_indices_are_named_tuples_that_can_be_pickled():
    found = pickle.loads(pickle.dumps(teachgrad.tensor([1.0, 3.0, 2.0]).topk(2)))
    assert isinstance(found, teachgrad.return_types.topk)
    assert (found.values.tolist(), found.indices.tolist()) == ([3.0, 2.0], [1, 2])
    assert found[0] is found.values


def test_the_spread_of_one_value_warns():
    with pytest.warns(UserWarning, match="degrees of freedom is <= 0"):
        assert teachgrad.ones(1).std().isnan()


def test_softmax_warns_when_it_guesses_the_dimension():
    with pytest.warns(UserWarning, match="Implicit dimension choice for softmax"):
        assert F.softmax(teachgrad.zeros(1, 2)).tolist() == [[0.5, 0.5]]


@pytest.mark.pytorch
@pytest.mark.parametrize("name", ["sum", "mean", "var", "std", "norm", "cumsum"])
def test_long_reductions_stay_precise(name):
    def program(torch):
        values = torch.rand(100_000, 2) + 100
        result = values.norm(dim=0) if name == "norm" else getattr(values, name)(0)
        exact = values.double().norm(dim=0) if name == "norm" else getattr(values.double(), name)(0)
        return bool(torch.allclose(result.double(), exact, rtol=1e-3 if name == "norm" else 1e-5))

    agree(program)
