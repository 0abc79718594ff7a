"""The distributions give on a GPU what they give on the CPU."""

import pytest

import teachgrad
from tests.oracle import assert_same, plain
from tests.test_distributions import VALID, build, with_gradients


@pytest.mark.gpu
@pytest.mark.parametrize("source", VALID)
def test_on_a_gpu(source, cuda):
    def observe(device):
        teachgrad.manual_seed(0)
        with teachgrad.device(device):
            made, *leaves = build(teachgrad, source)
            drawn = made.rsample((2,)) if made.has_rsample else made.sample((2,))
            return plain([drawn, with_gradients(teachgrad, lambda: made.log_prob(drawn), leaves)])

    assert_same(observe(cuda), observe("cpu"), 1e-3)
