"""The state of the random stream. The draws themselves are in operators/table/sampling.py."""

import pytest

import teachgrad
from tests.oracle import agree, pytorch

pytestmark = pytest.mark.pytorch


@pytest.mark.parametrize("seed", [0, 42, -1, 2**32 + 5, 2**64 - 1, 1.5])
def test_seeds(seed):
    agree(lambda torch: (torch.manual_seed(seed).initial_seed(), torch.rand(700).tolist()), 1e-12)


@pytest.mark.parametrize("used", [0, 1, 3, 623, 624, 625])
def test_a_state_moves_between_the_engines(used):
    for first, second in (teachgrad, pytorch()), (pytorch(), teachgrad):
        first.manual_seed(7)
        first.rand(used)
        first.randn(used % 2)  # leaves a spare normal number behind
        second.set_rng_state(second.tensor(first.get_rng_state().tolist(), dtype=second.uint8))
        assert second.initial_seed() == 7
        assert second.randn(5).tolist() == pytest.approx(first.randn(5).tolist())


def test_forks_and_generators_leave_the_stream_alone():
    def program(torch):
        with torch.random.fork_rng():
            inside = torch.rand(2)
        own = torch.Generator().manual_seed(1)
        twin = own.clone_state()
        return inside, torch.rand(2, generator=own), torch.rand(2, generator=twin), torch.rand(2)

    agree(program)


def test_seed_is_unforeseeable_and_can_be_replayed():
    seed, drawn = teachgrad.seed(), teachgrad.rand(4).tolist()
    assert teachgrad.seed() != seed
    teachgrad.manual_seed(seed)
    assert teachgrad.rand(4).tolist() == drawn


def test_a_wrong_state_is_refused():
    state = teachgrad.get_rng_state()
    for wrong, kind in (
        (state.float(), TypeError),
        (state[1:], RuntimeError),
        (state * 0, RuntimeError),
    ):
        with pytest.raises(kind, match="state"):
            teachgrad.set_rng_state(wrong)
