"""Gradient clipping, parameters as a vector, and weights that hooks compute."""

import copy

import pytest

import teachgrad
from tests.oracle import agree


def trained_once(torch):
    model = torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.Linear(4, 2))
    model.unused = torch.nn.Parameter(torch.ones(1))
    model(torch.randn(5, 3)).square().sum().backward()
    return model


@pytest.mark.pytorch
@pytest.mark.parametrize(
    "call",
    [
        "clip_grad_norm_(params, 0.5)",
        "clip_grad_norm_(params, max_norm=1000)",
        "clip_grad_norm_(params, 1, norm_type='inf')",
        "clip_grad_norm_(params, 1, 1)",
        "clip_grad_norm_(model[0].bias, 0.1)",
        "clip_grad_norm_([model.unused], 1)",
        "(model[0].bias.grad.fill_(float('nan')), clip_grad_norm_(params, 1))",
        "(model[0].double(), clip_grad_norm_(params, 1))",
        "clip_grad_value_(params, 0.3)",
        "get_total_norm(params)",
        "parameters_to_vector(params)",
        "vector_to_parameters(torch.arange(27.0), params)",
    ],
)
def test_result_and_effect(call):
    def program(torch):
        model = trained_once(torch)
        names = {"torch": torch, "model": model, "params": model.parameters()}
        result = eval(call, vars(torch.nn.utils) | names)
        return result, [[each, each.grad] for each in model.parameters()]

    agree(program, 1e-5)


def test_a_norm_that_is_not_finite_can_raise():
    model = trained_once(teachgrad)
    model[0].bias.grad[0] = teachgrad.inf
    with pytest.raises(RuntimeError, match="non-finite"):
        teachgrad.nn.utils.clip_grad_norm_(model.parameters(), 1, error_if_nonfinite=True)


@pytest.mark.pytorch
@pytest.mark.parametrize("name", ["weight_norm", "spectral_norm"])
def test_a_computed_weight_trains_and_can_be_made_plain_again(name):
    def program(torch):
        layer = getattr(torch.nn.utils, name)(torch.nn.Conv1d(2, 3, 2))
        optimizer, seen = torch.optim.SGD(layer.parameters(), 0.1), []
        for _ in range(2):
            optimizer.zero_grad()
            (layer(torch.randn(1, 2, 3)) * layer(torch.randn(1, 2, 3))).sum().backward()
            optimizer.step()
            seen.append(copy.deepcopy(dict(layer.state_dict())))
        layer.load_state_dict(seen[0])
        getattr(torch.nn.utils, f"remove_{name}")(layer)
        return seen, dict(layer.state_dict(keep_vars=True)), len(layer._forward_pre_hooks)

    agree(program)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("name", ["weight_norm", "spectral_norm"])
def test_a_computed_weight_is_added_once_and_removed_once(name):
    utils, layer = teachgrad.nn.utils, teachgrad.nn.Linear(2, 2, bias=False)
    with pytest.raises(ValueError, match="not found"):
        getattr(utils, f"remove_{name}")(layer)
    with pytest.raises(ValueError, match="initialized parameter"):
        getattr(utils, name)(layer, "bias")
    getattr(utils, name)(layer)
    with pytest.raises(RuntimeError, match="Cannot register two"):
        getattr(utils, name)(layer)


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda F, x: F.mse_loss(x[:, None], x), "different to the input size"),
        (lambda F, x: F.l1_loss(x, x, size_average=False), "reduction='sum'"),
        (lambda F, x: F.kl_div(x, x), "batchmean"),
        (lambda F, x: F.dropout2d(x[None]), "2D input"),
    ],
)
def test_likely_mistakes_warn_at_the_users_line(mistake, words):
    with pytest.warns(UserWarning, match=words) as caught:
        mistake(teachgrad.nn.functional, teachgrad.ones(3))
    assert caught[0].filename == __file__
