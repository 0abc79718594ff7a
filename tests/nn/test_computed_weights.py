"""Pruning, parametrizations and weight averaging change a module as PyTorch's do."""

import copy
import pickle
from importlib import import_module

import pytest

from tests.core.engine.programs import outcome
from tests.oracle import agree, graph_of, namespace

pytestmark = pytest.mark.pytorch


def run(torch, source):
    """The layer `m`, once the statements in `source` have been run."""
    names = namespace(torch) | {"copy": copy, "pickle": pickle}
    for module in "prune", "parametrize", "parametrizations":
        names |= vars(import_module(f"{torch.__name__}.nn.utils.{module}"))

    class Lower(torch.nn.Module):
        def forward(self, X):
            return X.tril()

    class Doubled(torch.nn.Module):
        def forward(self, X):
            return X * 2

        def right_inverse(self, X):
            return X / 2

    class RankOne(torch.nn.Module):
        def forward(self, a, b):
            return a.outer(b)

        def right_inverse(self, X):
            return X[:, 0].clone(), X[0].clone()

    class EveryOther(names["BasePruningMethod"]):
        PRUNING_TYPE = "unstructured"

        def compute_mask(self, t, default_mask):
            mask = default_mask.clone()
            mask.view(-1)[::2] = 0
            return mask

    names |= {each.__name__: each for each in (Lower, Doubled, RankOne, EveryOther)}
    names |= namespace(torch) | {"m": torch.nn.Linear(4, 6), "W": "weight"}
    exec(source, names)
    return names["m"]


def trained(torch, layer):
    optimizer = torch.optim.SGD(layer.parameters(), 0.1)
    for _ in range(2):
        optimizer.zero_grad()
        output = layer(torch.randn(3, 4))
        (output[0] if isinstance(output, tuple) else output).square().mean().backward()
        optimizer.step()
    return {
        "state": layer.state_dict(),
        "gradients": {name: each.grad for name, each in layer.named_parameters()},
        "hooks": [type(hook).__name__ for hook in layer._forward_pre_hooks.values()],
        "repr": repr(layer),
    }


PRUNED = [
    "identity(m, 'bias')",
    "random_unstructured(m, W, 0.3)",
    "l1_unstructured(m, W, 5); l1_unstructured(m, 'bias', 0.5)",
    "l1_unstructured(m, W, 0.5, importance_scores=torch.rand(6, 4))",
    "random_structured(m, W, 0.5, 0); random_structured(m, W, 1, -1)",
    "l1_unstructured(m, W, 3); ln_structured(m, W, 2, 2, 0); ln_structured(m, W, 0.5, inf, 0)",
    "random_unstructured(m, W, 0.5); EveryOther.apply(m, W); l1_unstructured(m, W, 0)",
    "custom_from_mask(m, W, torch.rand(6, 4) > 0.5)",
    "identity(m, W); global_unstructured([(m, W), (m, 'bias')], L1Unstructured, amount=0.4)",
    "l1_unstructured(m, W, 0.5); remove(m, W); assert not is_pruned(m)",
    "with torch.no_grad(): l1_unstructured(m, W, 0.5)\nm = remove(copy.deepcopy(m), W)",
    "l1_unstructured(m, W, 0.5); m = remove(pickle.loads(pickle.dumps(m)), W)",
    "m.bias.data = L1Unstructured(0.5).prune(m.bias.data)",
]
PARAMETRIZED = [
    "register_parametrization(m, W, Lower())",
    "register_parametrization(m, W, Doubled()); m.weight = torch.rand(6, 4)",
    "register_parametrization(m, W, RankOne()); register_parametrization(m, W, Doubled())",
    "register_parametrization(m, W, RankOne()); m.weight = torch.rand(6, 4); m = copy.deepcopy(m)",
    "register_parametrization(m, W, RankOne()); remove_parametrizations(m, W)",
    "register_parametrization(m, W, Doubled()); remove_parametrizations(m, W, False)",
    "weight_norm(m); spectral_norm(m, 'bias'); remove_parametrizations(m, 'bias')",
    "weight_norm(m, dim=None)",
    "weight_norm(m).load_state_dict(nn.utils.weight_norm(nn.Linear(4, 6)).state_dict())",
    "spectral_norm(m, n_power_iterations=2)",
    "spectral_norm(m.eval(), dim=1)",
    "m = transfer_parametrizations_and_params(weight_norm(m), nn.Linear(4, 6))",
    "m = orthogonal(nn.GRU(4, 2), 'weight_hh_l0')",
]
ORTHOGONAL = [
    f"m = orthogonal(nn.Linear(4, {rows}), W, {name!r}, use_trivialization={trivial})"
    for rows in (2, 4, 6)
    for name in (None, "cayley", "matrix_exp", "householder")
    for trivial in (True, False)
]


@pytest.mark.parametrize("source", PRUNED + PARAMETRIZED + ORTHOGONAL)
def test_training(source):
    agree(lambda torch: trained(torch, run(torch, source)), 1e-3)


@pytest.mark.parametrize(
    "source", [PRUNED[2], "weight_norm(m)", "spectral_norm(m)", "m = orthogonal(nn.Linear(4, 4))"]
)
def test_the_graph_behind_the_weight(source):
    agree(lambda torch: graph_of(run(torch, source).weight))


@pytest.mark.parametrize(
    "source",
    [
        "l1_unstructured(m, W, 1.5)",
        "l1_unstructured(m, W, 25)",
        "l1_unstructured(m, W, 'half')",
        "l1_unstructured(m, 'none', 1)",
        "ln_structured(m, 'bias', 1, 2, 0)",
        "ln_structured(m, W, 1, 2, 5)",
        "custom_from_mask(m, W, torch.ones(4))",
        "remove(m, W)",
        "global_unstructured([(m, W)], LnStructured, amount=1, n=2)",
        "register_parametrization(m, 'none', Lower())",
        "register_parametrization(m, W, nn.Flatten(0))",
        "register_parametrization(m, W, Lower()).weight = torch.rand(6, 4)",
        "pickle.dumps(weight_norm(m))",
        "remove_parametrizations(m, W)",
        "remove_parametrizations(weight_norm(m), W, False)",
        "orthogonal(m, 'bias')",
        "spectral_norm(m, dim=2)",
    ],
)
def test_errors(source):
    agree(lambda torch: outcome(lambda: run(torch, source)))


def test_cached_computes_once():
    def program(torch):
        layer, calls = run(torch, "weight_norm(m)"), []
        layer.parametrizations.weight[0].register_forward_hook(lambda *args: calls.append(1))
        with torch.nn.utils.parametrize.cached():
            same = layer.weight is layer.weight
        return same, layer.weight is layer.weight, calls

    agree(program)


@pytest.mark.parametrize("strategy", ["cos", "linear"])
@pytest.mark.parametrize(
    ("options", "epochs"),
    [
        ("", 3),
        ("use_buffers=True", 0),
        ("avg_fn=get_ema_avg_fn(0.7)", 1),
        ("multi_avg_fn=get_ema_multi_avg_fn(0.7), use_buffers=True", 9),
    ],
)
def test_weight_averaging(options, epochs, strategy):
    def program(torch):
        swa, nn = torch.optim.swa_utils, torch.nn
        model = nn.DataParallel(nn.Sequential(nn.Linear(4, 3, bias=False), nn.BatchNorm1d(3)))
        averaged = eval(f"AveragedModel(model, {options})", vars(swa) | {"model": model})
        optimizer = torch.optim.SGD(model.parameters(), 0.1)
        schedule, rates = swa.SWALR(optimizer, 0.02, epochs, strategy), []
        batches = torch.randn(5, 6, 4)
        for batch in batches:
            model(batch).sin().sum().backward()
            optimizer.step()
            schedule.step()
            averaged.update_parameters(model)
            rates += schedule.get_last_lr()
        before = copy.deepcopy(averaged.state_dict())
        swa.update_bn(batches, averaged.eval())
        return rates, before, averaged.state_dict(), averaged(batch), sorted(schedule.state_dict())

    agree(program, 1e-3)
